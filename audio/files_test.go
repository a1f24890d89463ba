package audio_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/framerail/framerail/audio"
)

// run returns what a command prints, with IN standing for a file, and works in that file's folder.
func run(t testing.TB, in, line string) []byte {
	t.Helper()
	words := strings.Fields(strings.ReplaceAll(line, "IN", filepath.Base(in)))
	if _, err := exec.LookPath(words[0]); err != nil {
		t.Skip(words[0], "is not installed")
	}
	var complaints bytes.Buffer
	command := exec.Command(words[0], words[1:]...)
	command.Dir, command.Stderr = filepath.Dir(in), &complaints
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, &complaints)
	}
	return out
}

const toolFrames = 14400

// chord has a different tone on each side, and swells, so that a shift or a swap shows.
func chord(t testing.TB) (path string, samples []float32) {
	samples = make([]float32, 2*toolFrames)
	for i := range samples {
		samples[i] = float32(chordAt(float64(i/2)/rate, i%2))
	}
	return writeWAV(t, rate, samples), samples
}

func chordAt(seconds float64, side int) float64 {
	return 0.5 * math.Sin(math.Pi*seconds*rate/toolFrames) * math.Sin(2*math.Pi*seconds*float64(440+290*side))
}

type toolCase struct {
	file, options  string
	rate, channels int
	limit          float64 // on the error, in dB of full scale
}

// check compares a file with the chord. A mono file has the mean of its sides.
func (c toolCase) check(t *testing.T, dir string) {
	clip, err := audio.Load(filepath.Join(dir, c.file))
	if err != nil {
		t.Error(err)
		return
	}
	samples, wrong := clip.Samples(), 0.0
	for i, x := range samples {
		seconds := float64(i/c.channels) / float64(c.rate)
		want := (chordAt(seconds, i%c.channels) + chordAt(seconds, i%c.channels+2-c.channels)) / 2
		wrong += math.Pow(float64(x)-want, 2) / float64(len(samples))
	}
	extra := len(samples)/c.channels - toolFrames*c.rate/rate
	if level := 10 * math.Log10(wrong); clip.Rate() != c.rate || clip.Channels() != c.channels || !(level < c.limit) || extra*extra > 1 {
		t.Errorf("%s (%s): %d Hz, %d channels, %d frames too many, error %.1f dB", c.file, c.options, clip.Rate(), clip.Channels(), extra, level)
	}
}

func TestFilesFromSox(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	in, _ := chord(t)
	for _, c := range []toolCase{
		{"u8.wav", "-b 8 -e unsigned", rate, 2, -45}, {"s16.wav", "-b 16", rate, 2, -90},
		{"s24.wav", "-b 24 -e signed", rate, 2, -135}, {"s32.wav", "-b 32 -e signed", rate, 2, -135},
		{"f32.wav", "", rate, 2, -135}, {"f64.wav", "-b 64", rate, 2, -135}, {"rifx.wav", "-B -b 16", rate, 2, -90},
		{"odd.wav", "-b 8 -c 1 -r 11025", 11025, 1, -45}, {"fast.wav", "-b 24 -c 1 -r 192000", 192000, 1, -80},
		{"mu.wav", "-e mu-law -r 8000", 8000, 2, -45}, {"a.wav", "-e a-law", rate, 2, -45},
		{"24k.flac", "-r 24000", 24000, 2, -70}, {"176k.flac", "-r 176400", 176400, 2, -80},
		{"8.flac", "-b 8", rate, 2, -45}, {"16.flac", "-b 16 -c 1", rate, 1, -90}, {"24.flac", "-b 24 -r 88200", 88200, 2, -80},
		{"stereo.ogg", "", rate, 2, -40}, {"mono.ogg", "-c 1 -r 8000", 8000, 1, -35},
	} {
		run(t, in, "sox -D IN "+c.options+" "+c.file)
		c.check(t, filepath.Dir(in))
	}
	if logged.Len() > 0 {
		t.Errorf("decoding logged %.200s", &logged)
	}
}

func TestFilesFromFFmpeg(t *testing.T) {
	const mono = "-af pan=mono|c0=.5*c0+.5*c1 "
	cases := []toolCase{
		{"u8.wav", "-c:a pcm_u8", rate, 2, -45}, {"tags.wav", "-metadata title=odd -write_bext 1 -write_peak on", rate, 2, -90},
		{"s24.wav", "-c:a pcm_s24le", rate, 2, -130}, {"s32.wav", "-c:a pcm_s32le -ar 96000", 96000, 2, -70},
		{"f32.wav", mono + "-c:a pcm_f32le", rate, 1, -135}, {"rf64.wav", "-rf64 always", rate, 2, -90},
		{"junk.wav", "-rf64 auto", rate, 2, -90}, {"piped.wav", "-seekable 0", rate, 2, -90},
		{"quad.wav", "-af pan=quad|FL=FL|BR=1.41421356*FR", rate, 2, -90},
		{"six.flac", "-af pan=5.1|BL=1.41421356*FL|FR=FR|LFE=FL", rate, 2, -90},
		{"five.ogg", "-af pan=5.0|FL=FL|FR=FR -q:a 9", rate, 2, -40},
		{"a.flac", "-ar 37800", 37800, 2, -70}, {"piped.flac", "-seekable 0", rate, 2, -130},
		{"a.ogg", "-ar 44100", 44100, 2, -40}, {"mono.ogg", mono, rate, 1, -40},
		{"cbr.mp3", "-b:a 192k -write_id3v1 1 -metadata title=x", rate, 2, -38}, {"vbr.mp3", "-q:a 2 -ar 44100", 44100, 2, -45},
		{"mono.mp3", mono + "-q:a 2 -ar 32000", 32000, 1, -45}, {"22k.mp3", "-q:a 2 -ar 22050", 22050, 2, -45},
		{"24k.mp3", mono + "-q:a 2 -ar 24000", 24000, 1, -45}, {"16k.mp3", "-q:a 2 -ar 16000 -id3v2_version 0", 16000, 2, -45},
		{"11k.mp3", "-b:a 64k -ar 11025", 11025, 2, -38}, {"12k.mp3", mono + "-q:a 2 -ar 12000", 12000, 1, -40},
		{"six.ogg", "-af pan=5.1|FL=FL|FR=FR|LFE=FL -q:a 9", rate, 2, -40},
		{"flac.oga", "-c:a flac", rate, 2, -130}, {"misnamed.wav", "-f flac", rate, 2, -130},
	}
	refused := map[string]string{"adpcm.wav": "export it as PCM", "opus.ogg": "perhaps Opus", "a.aiff": "not a WAV"}
	line := "ffmpeg -i IN -c:a adpcm_ms adpcm.wav -c:a libopus opus.ogg a.aiff"
	for _, c := range cases {
		line += " " + c.options + " " + c.file
	}
	in, _ := chord(t)
	run(t, in, line)
	dir := filepath.Dir(in)
	for _, c := range cases {
		c.check(t, dir)
	}
	for _, name := range []string{"s24.wav", "a.flac", "a.ogg", "vbr.mp3"} {
		cut(t, filepath.Join(dir, name))
		refused[name] = "cut short"
	}
	for name, want := range refused {
		if _, err := audio.LoadFS(os.DirFS(dir), name); err == nil || !strings.Contains(err.Error(), name) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with its name and %q", name, err, want)
		}
	}
}

func TestJoinedTaggedAndDamagedFiles(t *testing.T) {
	in, _ := chord(t)
	run(t, in, "ffmpeg -i IN a.mp3 -write_xing 0 bare.mp3 -ar 32000 b.mp3 -page_duration 50000 a.ogg -ac 1 b.ogg -seekable 0 -ar 24000 a.flac -ar 24000 -ac 1 -sample_fmt s16 c.flac d.flac")
	file := func(name string) []byte { return must(os.ReadFile(filepath.Join(filepath.Dir(in), name))) }
	sound := func(data []byte) []float32 { return must(audio.Decode("", bytes.NewReader(data))).Samples() }
	mp3, bare, ogg, flac := file("a.mp3"), file("bare.mp3"), file("a.ogg"), file("a.flac")
	tag := append([]byte("TAG"), make([]byte, 125)...)
	picture := slices.Concat([]byte("APETAGEX\xff\xfb\x90\x00"), bytes.Repeat([]byte("jpeg"), 500))
	flipped := slices.Clone(flac)
	flipped[len(flipped)-1]++
	for name, c := range map[string]struct {
		data []byte
		want []float32
		err  string
	}{
		"joined MP3":       {data: slices.Concat(mp3, tag, mp3), want: slices.Repeat(sound(mp3), 2)},
		"MP3 with picture": {data: slices.Concat(bare, picture), want: sound(bare)},
		"chained Ogg":      {data: slices.Concat(ogg, ogg), want: slices.Repeat(sound(ogg), 2)},
		"tagged Ogg":       {data: slices.Concat(ogg, tag), want: sound(ogg)},
		"tagged FLAC":      {data: slices.Concat(flac, tag), want: sound(flac)},
		"two rates":        {data: slices.Concat(mp3, file("b.mp3")), err: "joins parts"},
		"stereo then mono": {data: slices.Concat(ogg, file("b.ogg")), want: slices.Concat(sound(ogg), both(sound(file("b.ogg"))))},
		"mono then stereo": {data: slices.Concat(file("b.ogg"), ogg), want: slices.Concat(both(sound(file("b.ogg"))), sound(ogg))},
		"joined FLAC":      {data: slices.Concat(file("c.flac"), tag, flac), want: slices.Concat(both(sound(file("c.flac"))), sound(flac))},
		"two FLAC rates":   {data: slices.Concat(flac, file("d.flac")), err: "joins parts at 24000 and 48000 Hz"},
		"bare FLAC":        {data: flac[100:], want: sound(flac)},
		"no last page":     {data: ogg[:bytes.LastIndex(ogg, []byte("OggS"))], err: "cut short"},
		"changed FLAC":     {data: flipped, err: "checksum"},
	} {
		clip, err := audio.Decode(name, bytes.NewReader(c.data))
		switch {
		case c.err == "" && (err != nil || !slices.EqualFunc(clip.Samples(), c.want, func(a, b float32) bool { return max(a-b, b-a) < 0.01 })):
			t.Errorf("%s: misread: %v", name, err)
		case c.err != "" && (err == nil || !strings.Contains(err.Error(), c.err)):
			t.Errorf("%s: got %v, want %q", name, err, c.err)
		}
	}
}

// both puts mono on both sides.
func both(mono []float32) (stereo []float32) {
	for _, x := range mono {
		stereo = append(stereo, x, x)
	}
	return stereo
}

func TestSoxReadsOurWAV(t *testing.T) {
	in, want := chord(t)
	got := make([]float32, len(want))
	raw := run(t, in, "sox IN -t f32 -L -")
	if n, err := binary.Decode(raw, binary.LittleEndian, got); err != nil || n != len(raw) {
		t.Fatalf("sox gave %d bytes: %v", len(raw), err)
	}
	for i := 0; i < len(want); i += 101 {
		near(t, "a sample", got[i], float64(want[i]), 1e-6)
	}
}

func TestEditedWAVs(t *testing.T) {
	path, want := chord(t)
	const dataChunk = 50
	for name, c := range map[string]struct {
		edit func([]byte) []byte
		err  string
	}{
		"odd chunk":      {edit: func(b []byte) []byte { return slices.Insert(b, dataChunk, []byte("note\x03\x00\x00\x00abc\x00")...) }},
		"trailing chunk": {edit: func(b []byte) []byte { return append(b, "LIST\x08\x00\x00\x00INFOINFO"...) }},
		"tag in front":   {edit: func(b []byte) []byte { return append([]byte("ID3\x04\x00\x00\x00\x00\x00\x02ab"), b...) }},
		"BW64":           {edit: func(b []byte) []byte { copy(b, "BW64"); return b }},
		"sizes unset":    {edit: func(b []byte) []byte { clear(b[4:8]); clear(b[dataChunk+4:][:4]); return b }},
		"empty":          {func([]byte) []byte { return nil }, "cut short"},
		"half a header":  {func(b []byte) []byte { return b[:30] }, "cut short"},
		"web page":       {func([]byte) []byte { return []byte("<html>Not Found</html>") }, "not a WAV"},
		"no channels":    {func(b []byte) []byte { b[22] = 0; return b }, "damaged"},
		"no rate":        {func(b []byte) []byte { clear(b[24:28]); return b }, "rate is 0"},
		"NaN":            {func(b []byte) []byte { copy(b[dataChunk+8:], "\xff\xff\xff\xff"); return b }, "sample is NaN"},
		"3 GiB, cut":     {func(b []byte) []byte { b[dataChunk+7] = 0xc0; return b }, "OpenMusic"},
		"huge":           {func(b []byte) []byte { b[dataChunk+7] = 0x70; return b }, "OpenMusic"},
	} {
		clip, err := audio.Decode(name, bytes.NewReader(c.edit(must(os.ReadFile(path)))))
		switch {
		case c.err == "" && (err != nil || !slices.Equal(clip.Samples(), want)):
			t.Errorf("%s: misread: %v", name, err)
		case c.err != "" && (err == nil || !strings.Contains(err.Error(), name+": ") || !strings.Contains(err.Error(), c.err)):
			t.Errorf("%s: got %v, want an error with its name and %q", name, err, c.err)
		}
	}
	if _, err := audio.OpenMusic(path + ".missing"); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	in := writeWAV(f, rate, noise(9, 64))
	f.Add(must(os.ReadFile(in)))
	f.Add([]byte("\xff\xfb\x90\x00" + strings.Repeat("\x00", 32) + "Info\x00\x00\x00\x01\x00\x00\x00\x02" + strings.Repeat("L", 1000)))
	f.Add(bytes.Repeat(append([]byte("\xff\xe3\x14\xc0"), make([]byte, 44)...), 3))
	f.Add([]byte("RF64\xff\xff\xff\xffWAVEds64\x10\x00\x00\x00" + strings.Repeat("\x08\x00\x00\x00\x00\x00\x00\x00", 2) + string(must(os.ReadFile(in))[12:])))
	if _, err := exec.LookPath("sox"); err == nil {
		for _, options := range []string{"-t wav -b 24 -c 3", "-t wav -B -e a-law", "-t flac", "-t flac -r 24000", "-t ogg", "-t ogg -c 6"} {
			f.Add(run(f, in, "sox IN "+options+" -"))
		}
	}
	if _, err := exec.LookPath("ffmpeg"); err == nil {
		f.Add(run(f, in, "ffmpeg -i IN -f mp3 -"))
		f.Add(run(f, in, "ffmpeg -i IN -ar 8000 -f mp3 -"))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		clip, err := audio.Decode("name", bytes.NewReader(file))
		if err != nil {
			if !strings.HasPrefix(err.Error(), "audio: name: ") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		if _, err := audio.NewClip(clip.Rate(), clip.Channels(), clip.Samples()); err != nil {
			t.Errorf("it decoded to an unusable clip: %v", err)
		}
	})
}
