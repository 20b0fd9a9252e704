10.times { [1].each { raise "x" } rescue nil }
