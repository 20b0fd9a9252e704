for my $i (1 .. 20) { eval { die "$i\n" }; my @sorted = sort { $b <=> $a } map { /(\d)/ } 1 .. 20 }
