// Package input describes what a player does: keys, text, the mouse, touch,
// gamepads, and changes to the window.
//
// Every device reports through one type, [Event], and one inbox, made by
// [NewInbox]. A stage therefore sees a click and a key press in the order in
// which they arrived, and a journal records and replays them. render/window
// posts to that inbox; so can a test or a bot.
//
// A stage can take input at three levels:
//
//   - Events: stage.Read[input.Event].
//   - What is held: a [State], which the stage updates itself or takes as the
//     snapshot that a [Mapper] publishes.
//   - Meaning: a [Mapper] turns keys into [Action] events, through contexts
//     such as "driving" and "menu" that a [Switch] turns on and off. Its
//     [Actions] say how far each is pushed, and its bindings can be changed and saved.
package input
