package audio_test

import (
	"fmt"
	"log"
	"time"

	"github.com/framerail/framerail/audio"
)

func ExampleMixer() {
	clip, err := audio.NewClip(48000, 1, []float32{0.5, 0.25})
	if err != nil {
		log.Panic(err)
	}
	var bank audio.Bank
	click := bank.Add(clip)

	mixer, err := audio.NewMixer(audio.Config{Bank: &bank})
	if err != nil {
		log.Panic(err)
	}
	defer mixer.Close()
	if err := mixer.DoAt(time.Millisecond, audio.Play{Sound: click, Pan: 1}); err != nil {
		log.Panic(err)
	}
	block := make([]float32, 2*480) // 10 ms, left and right in turn
	mixer.Mix(block)

	fmt.Println(block[2*47 : 2*51])
	// Output: [0 0 0 0.5 0 0.25 0 0]
}

func ExamplePlayMusic() {
	var theme audio.Track // from Bank.AddMusic
	play := audio.PlayMusic{Track: theme, Loop: true, LoopStart: 12500 * time.Millisecond}
	fmt.Println("the introduction lasts", play.LoopStart)
	// Output: the introduction lasts 12.5s
}
