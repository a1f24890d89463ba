package main

func Example() {
	main()
	// Output:
	// spawn at 30ms
	// spawn at 50ms
	// spawn at 80ms
	// round over at 90ms
}
