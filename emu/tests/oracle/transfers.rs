//! Every way in which control enters and leaves a frame.

use unwind_core::{Arch, View::Physical};

use crate::{
    program::{chain, on, on_both},
    watch::{assert_fails, stacks},
};

#[test]
fn calls_push_and_returns_pop() {
    for program in chain() {
        assert_eq!(stacks(&program, Physical), ["main", "f main", "g f main", "f main", "main"]);
    }
}

#[test]
fn a_tail_call_replaces_the_top_function() {
    for program in on_both(|b| {
        b.caller("main", "f").function("f").jump("g").function("g").jump_far("h");
        b.function("h").ret();
    }) {
        assert_eq!(stacks(&program, Physical), ["main", "f main", "g main", "h main", "main"]);
    }
}

#[test]
fn recursion_makes_firm_frames() {
    for mut program in on_both(|b| {
        b.function("f").enter().count_down("again").exit().label("again").call("f").exit();
    }) {
        program.arguments = vec![3];
        assert_eq!(stacks(&program, Physical), ["f", "f f", "f f f", "f f", "f"]);
    }
}

#[test]
fn a_jump_to_the_return_address_is_a_return_and_abandons_nothing() {
    for program in on_both(|b| {
        b.function("main").enter().move_sp(-16).call("f").exit();
        // pop rcx, or mov x2, x30; then drop the arguments and jump.
        b.function("f").either(&[0x59], &[0xaa1e_03e2]).move_sp(16).nop();
        b.either(&[0xff, 0xe1], &[0xd61f_0040]);
    }) {
        assert_eq!(stacks(&program, Physical), ["main", "f main", "main"]);
    }
}

#[test]
fn reading_the_pc_makes_an_optional_frame_until_its_address_is_gone() {
    for program in on_both(|b| {
        // pop rcx, or mov x30, xzr
        b.function("main").enter().call("next").label("next").either(&[0x59], &[0xaa1f_03fe]);
        b.call("f").exit().function("f").ret();
    }) {
        assert_eq!(stacks(&program, Physical), ["main", "main main?", "main", "f main", "main"]);
    }
}

#[test]
fn a_local_subroutine_stays_optional_while_it_calls_out() {
    for program in on_both(|b| {
        b.function("main").enter().call("sub").exit().label("sub").enter().call("f").exit();
        b.function("f").ret();
    }) {
        let expected = ["main", "main main?", "f main main?", "main main?", "main"];
        assert_eq!(stacks(&program, Physical), expected);
    }
}

#[test]
fn a_local_call_becomes_firm_when_control_leaves_the_function() {
    for program in on_both(|b| {
        b.function("main").enter().call("resume").exit().label("resume").jump("generator");
        b.function("generator").ret();
    }) {
        assert_eq!(stacks(&program, Physical), ["main", "main main?", "generator main", "main"]);
    }
}

#[test]
fn a_retpoline_is_a_jump_even_into_the_middle_of_a_function() {
    let program = on(Arch::X86_64, |b| {
        b.caller("main", "f").function("f").enter().jump("thunk").label("case").exit();
        b.function("thunk").call("set").label("trap").jump("trap");
        b.label("set").redirect("case").ret();
    });
    let expected =
        ["main", "f main", "thunk main", "thunk thunk? main", "thunk main", "f main", "main"];
    assert_eq!(stacks(&program, Physical), expected);
}

#[test]
fn a_longjmp_is_unjudged_from_the_write_to_the_landing() {
    for program in on_both(|b| {
        b.function("main").enter().save_sp().call("f").nop().label("caught").exit();
        b.caller("f", "g").function("g").enter().restore_sp().nop().jump_far("caught");
    }) {
        assert_eq!(stacks(&program, Physical), ["main", "f main", "g f main", "-", "main"]);
    }
}

#[test]
fn a_longjmp_to_the_direct_caller_lands_too() {
    for program in on_both(|b| {
        b.function("main").enter().save_sp().call("f").nop().label("caught").exit();
        b.function("f").enter().restore_sp().jump_far("caught");
    }) {
        assert_eq!(stacks(&program, Physical), ["main", "f main", "main"]);
    }
}

#[test]
fn a_longjmp_in_recursion_lands_in_the_frame_that_owns_the_stack() {
    // Every level returns to one address, and the jump goes to that address as well.
    for mut program in on_both(|b| {
        b.caller("main", "first").function("first").enter().save_sp().jump("again");
        b.function("f").enter().count_down("again").restore_sp().jump_far("back");
        b.label("again").call("f").label("back").exit();
    }) {
        program.arguments = vec![3];
        let stacks = stacks(&program, Physical);
        assert_eq!(stacks[stacks.len() - 4..], ["f f f f main", "-", "f main", "main"]);
    }
}

#[test]
fn a_frame_several_levels_up_can_return() {
    for program in on_both(|b| {
        b.caller("main", "f").function("f").enter().save_sp().call("g").exit();
        b.caller("g", "h").function("h").restore_sp().jump("tail").function("tail").exit();
    }) {
        let expected = ["main", "f main", "g f main", "h g f main", "-", "main"];
        assert_eq!(stacks(&program, Physical), expected);
    }
}

#[test]
fn a_function_may_call_from_inside_its_callers_frame_as_libffi_does() {
    for program in on_both(|b| {
        b.function("main").enter().move_sp(-32).save_sp().move_sp(-32).call("ffi");
        b.move_sp(32).exit();
        // Keeps its return address in r12 or x20, and returns through that.
        b.function("ffi").either(&[0x41, 0x5c], &[0xaa1e_03f4]).restore_sp().call("f").nop();
        b.either(&[0x41, 0x54, 0xc3], &[0xd65f_0280]).function("f").ret();
    }) {
        let expected = ["main", "ffi main", "-", "f ffi main", "ffi main", "main"];
        assert_eq!(stacks(&program, Physical), expected);
    }
}

#[test]
fn a_second_stack_has_the_frames_of_the_first_beneath_it() {
    // mov esp, 0x480800; or mov x2, #0x480800 and mov sp, x2
    let switch = (&[0xbc, 0, 8, 0x48, 0], &[0xd2a0_0902, 0xf281_0002, 0x9100_005f]);
    for program in on_both(|b| {
        b.function("main").enter().save_sp().either(switch.0, switch.1).call("f");
        b.restore_sp().exit().function("f").ret();
    }) {
        assert_eq!(stacks(&program, Physical), ["main", "-", "f main", "main", "-"]);
    }
}

#[test]
fn sp_cannot_go_where_there_is_no_memory() {
    // mov esp, 0x880800; or mov x2, #0x880000 and mov sp, x2
    for program in on_both(|b| {
        b.function("main").either(&[0xbc, 0, 8, 0x88, 0], &[0xd2a0_1102, 0x9100_005f]).ret();
    }) {
        assert_fails(&program, &["main+", "`mov ", "sp, ", "no second stack can be"]);
    }
}

#[test]
fn only_a_binary_can_have_a_second_stack_inside_a_live_frame() {
    for program in on_both(|b| {
        b.function("main").enter().save_sp().move_sp(-64).call("f").exit().caller("f", "switch");
        b.function("switch").restore_sp().jump_far("coroutine").caller("coroutine", "f");
    }) {
        assert_fails(&program, &["switch+0", "second stack"]);
    }
}
