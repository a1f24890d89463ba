package main

func Example() {
	main()
	// Output:
	// frame 0 at 0s hits [{goblin 10}]
	// frame 1 at 10ms hits []
	// frame 2 at 20ms hits []
}
