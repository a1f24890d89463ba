package main

func Example() {
	main()
	// Output:
	// enable game/menu
	// load game/level
	// disable game/menu
	// enable game/level
	// unload game/level
	// enable game/menu
}
