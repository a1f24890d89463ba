package main

func Example() {
	main()
	// Output:
	// plug-in ran in frame 0
	// plug-in ran in frame 4
	// failures: 1
}
