package main

func Example() {
	main()
	// Output:
	// after the simulation
	//   frame 0 draws [1 100]
	//   frame 1 draws [2 100]
	// beside the simulation
	//   frame 1 draws [1 100]
}
