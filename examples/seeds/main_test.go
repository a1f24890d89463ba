package main

func Example() {
	main()
	// Output:
	// seed 341 walked farthest: 44
}
