package main

import (
	"image"
	"time"

	"github.com/framerail/framerail/audio"
	"github.com/framerail/framerail/render"
	"github.com/framerail/framerail/stage/geom"
)

func picture(s scene) {
	texels := image.NewNRGBA(image.Rect(0, 0, 16, 16))
	for i := range texels.Pix {
		texels.Pix[i] = uint8(s.random.Uint32())
	}
	sprite := must(render.NewSprite(texels, render.Bilinear))
	var l render.List
	for i := range 200 {
		at, size := geom.At(s.point(-100, 100), s.between(-3, 3)), s.point(2, 30)
		color := render.Fade(render.Hex(s.random.Uint32()>>8), s.between(0.3, 1))
		paint := render.Fill(color)
		if i%3 == 0 {
			paint = render.Stroke(color, s.between(0.5, 4))
		}
		points := []geom.Vec{at.Pos, at.Apply(size), at.Apply(size.Perp()), at.Apply(geom.V(-9, 3))}
		l.SetBlend(render.Blend(i % 5 / 4))
		switch i % 7 {
		case 0:
			l.Circle(at.Pos, size.X, paint)
		case 1:
			l.Box(at, size, paint)
		case 2:
			l.Capsule(points[0], points[1], 4, paint)
		case 3:
			l.Polygon(points, paint)
		case 4:
			l.Polyline(points, 2.5, color)
		case 5:
			l.Sprite(sprite, at, size, color)
		case 6:
			l.Text(at.Pos, "Quick jæ 42", render.TextStyle{Size: 6 + size.X, Rot: geom.Angle(float32(i % 2))}, color)
		}
	}
	var renderer render.Renderer
	for _, camera := range []render.Camera{{Zoom: 1}, {Zoom: 1.3, Rotation: 0.4, YUp: true}} {
		s.note(must(renderer.Draw(nil, &render.Scene{Width: 320, Height: 240, Camera: camera, Lists: []*render.List{&l}})).Pix)
	}
}

func mix(s scene) {
	var bank audio.Bank
	var sounds []audio.Sound
	for i, rate := range []int{48000, 44100, 22050} {
		samples := make([]float32, 6000)
		for i := range samples {
			samples[i] = s.between(-0.5, 0.5)
		}
		sounds = append(sounds, bank.Add(must(audio.NewClip(rate, 1+i%2, samples))))
	}
	mixer := must(audio.NewMixer(audio.Config{Bank: &bank}))
	check(mixer.Do(audio.SetBus{Bus: 1, Cutoff: 900}))
	for i := range 24 {
		check(mixer.DoAt(time.Duration(i)*7*time.Millisecond, audio.Play{
			Sound: sounds[i%3], Bus: audio.Bus(i % 2), Gain: audio.Decibels(s.between(-12, 0)), Pan: s.between(-1, 1),
			Pitch: audio.Semitones(s.between(-9, 9)), Spatial: true, Position: s.point(-20, 20),
		}))
	}
	block := make([]float32, 2*480)
	for range 30 {
		mixer.Mix(block)
		s.note(block)
	}
	check(mixer.Close())
}
