package main

func Example() {
	main()
	// Output:
	// load game/level
	// disable game/menu
	// enable game/level
	// unload game/level
	// enable game/menu
}
