package main

func Example() {
	main()
	// Output:
	// frame 0 [{0} {25000} {50000} {75000}]
	// frame 1 [{1} {25001} {50001} {75001}]
}
