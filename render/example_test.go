package render_test

import (
	"fmt"
	"image"
	"log"
	"os"

	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage"
	"github.com/framerail/framerail/stage/geom"
)

func Example() {
	var l render.List
	l.Circle(geom.V(0, 0), 3, render.Fill(render.Hex(0xf72585)))
	l.Box(geom.At(geom.V(4, 1), 0.5), geom.V(2, 1), render.Stroke(render.White, 0.1)) // half its size: this is 4 by 2
	l.SetScreen(geom.V(0.5, 0))
	l.Text(geom.V(0, 8), "Größe 42", render.TextStyle{Size: 20, Align: render.Center}, render.White)

	var r render.Renderer
	img, err := r.Draw(nil, &render.Scene{
		Width: 640, Height: 360, Background: render.Hex(0x0d1320),
		Camera: render.Camera{Span: geom.V(16, 9), YUp: true},
		Lists:  []*render.List{&l},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(img.At(320, 180))
	// Output: {247 37 133 255}
}

func ExampleSprite_Grid() {
	sheet := image.NewRGBA(image.Rect(0, 0, 64, 16))
	var l render.List

	atlas, err := render.NewSprite(sheet, render.Nearest)
	if err != nil {
		log.Fatal(err)
	}
	walk, err := atlas.Grid(4, 1)
	if err != nil {
		log.Fatal(err)
	}
	l.Sprite(walk[2], geom.At(geom.V(10, 5), 0), geom.V(-1, 1), render.White) // facing left
	fmt.Println(walk[2].Size())
	// Output: {16 16}
}

func ExampleList_For() {
	sparks := make([]geom.Vec, 10000)
	var l render.List
	var f stage.Parallel // in a stage, its Frame

	drawSparks := func(l *render.List, c stage.Chunk) {
		for _, at := range sparks[c.Lo:c.Hi] {
			l.Circle(at, 0.1, render.Fill(render.Hex(0xffb703)))
		}
	}
	l.SetBlend(render.Add)
	l.For(f, len(sparks), 2048, drawSparks)
	fmt.Println(l.Len())
	// Output: 10000
}

func ExampleFont_WithFallback() {
	load := func(path string) *render.Font {
		data, err := os.ReadFile(path)
		if err != nil {
			log.Fatal(err)
		}
		font, err := render.ParseFont(data)
		if err != nil {
			log.Fatal(err)
		}
		return font
	}
	font := load("NotoSans-Regular.ttf").WithFallback(load("NotoSansArabic-Regular.ttf"), load("NotoColorEmoji.ttf"))

	var l render.List
	l.Text(geom.V(20, 20), "Hello مرحبا 👋", render.TextStyle{Font: font, Size: 24, Wrap: 300}, render.White)
}

func ExampleFont_WithAxis() {
	var inter *render.Font // from ParseFont, of a variable font
	bold, err := inter.WithAxis("wght", 700)
	if err != nil {
		log.Fatal(err)
	}
	var l render.List
	l.Text(geom.V(20, 20), "Game over", render.TextStyle{Font: bold, Size: 48}, render.White)
}
