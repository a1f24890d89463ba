package main

func Example() {
	main()
	// Output:
	// from frame 45 here:      {27 [1 4 8 7 7]}
	// from frame 45 here:      {27 [1 4 8 7 7]}
	// from frame 45 elsewhere: {27 [1 4 8 7 7]}
}
