package main

func Example() {
	main()
	// Output:
	// loop:     {2 6 [3 4 5 6 6 6 6 6]}
	// pipeline: {2 6 [3 4 5 6 6 6 6 6]}
}
