package main

func Example() {
	main()
	// Output:
	// frame 4 got a plan from 1 sightings
	// frame 8 got a plan from 4 sightings
	// frame 12 got a plan from 4 sightings
}
