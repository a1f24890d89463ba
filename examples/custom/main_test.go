package main

func Example() {
	main()
	// Output:
	// red joined
	// frame 0 health [51]
	// frame 2 health [53]
	// frame 4 health [55]
	// lobby closed
}
