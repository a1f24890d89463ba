package main

func Example() {
	main()
	// Output:
	// 16ms ran 1
	// 19ms ran 1
	// 14ms ran 1
	// 18ms ran 1
	// 15ms ran 1
	// 50ms ran 2
}
