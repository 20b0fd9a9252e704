let rec allocate n = if n > 0 then (ignore (Sys.opaque_identity (List.init 20 float)); allocate (n - 1))

let[@inline never] fail n = if n > 0 then raise Exit

let catch n = for i = 1 to n do try fail i with Exit -> () done

let catch_from_c n =
  for _ = 1 to n do try ignore (int_of_string (Sys.opaque_identity "x")) with Failure _ -> () done

let () =
  Callback.register "allocate" allocate;
  Callback.register "raise" catch;
  Callback.register "raise-in-c" catch_from_c;
  Callback.register "backtrace" (fun n -> Printexc.record_backtrace true; catch n; catch_from_c n)
