// Command emulate runs a package's tests under Linux on the Bochs emulator's AVX-512 processor. If they pass, and
// have called the AVX-512 form of every kernel, it records that package's assembly as checked.
//
//	go run ./emulate -linux /boot/vmlinuz -run TestFormsAgree ../simd/internal/selftest
//
// It needs an x86-64 Linux image, and Debian's bochs, bochs-term, bochsbios, vgabios, isolinux, syslinux-common,
// genisoimage, cpio and busybox-static. The guest has no network, disk or sound. On a processor that has AVX-512,
// -native runs the tests directly, and needs none of that.
package main

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/framerail/framerail/internal/kernelgen/lanes"
)

var (
	linux   = flag.String("linux", "/vmlinuz", "the Linux `image` to boot")
	busybox = flag.String("busybox", "/bin/busybox", "a static busybox `program`")
	native  = flag.Bool("native", false, "run on this processor, which must have AVX-512, and not on Bochs")
	from    = flag.String("from", "", "the `folder` of the tests, if they are not the package's own")
	pattern = flag.String("run", "Form", "the `tests` that compare the forms; the guest is hundreds of times slower than its host")
)

const (
	dispatchFile = "kernels_gen_amd64.go"
	passed       = "emulate: the tests passed"

	guestInit = `#!/bin/busybox sh
/test -test.short -test.v -test.run "$(/bin/busybox cat /pattern)" -test.coverprofile /cover && echo ` + passed + `
/bin/busybox grep ` + dispatchFile + ` /cover
/bin/busybox sleep 1
/bin/busybox poweroff -f
`
	// Linux rejects the size that Bochs 2.7 gives for compacted register state, and would switch AVX off: so no
	// XSAVES and no XSAVEC (bit 321). The rest shortens the boot.
	bootLine = "DEFAULT linux initrd=initrd console=ttyS0,115200 quiet noxsaves clearcpuid=321 mitigations=off nokaslr " +
		"cryptomgr.notests init_on_alloc=0 initcall_blacklist=tracer_init_tracefs,trace_eval_init,ftrace_check_for_weak_functions,init_kprobe_trace\n"
	machine = `megs: 512
cpu: model=corei7_skylake_x, ips=100000000, reset_on_triple_fault=0
ata0-master: type=cdrom, path=boot.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=serial.txt
display_library: term
sound: driver=dummy
speaker: enabled=0
clock: sync=none
panic: action=fatal
`
	pack = `set -e
mkdir root/bin root/tmp
cp "$BUSYBOX" root/bin/busybox
cp "$LINUX" iso/linux
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 iso
(cd root && find . | cpio -o -H newc --quiet) > iso/initrd
genisoimage -quiet -o boot.iso -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table iso
`
)

func main() {
	log.SetFlags(0)
	if flag.Parse(); flag.NArg() != 1 {
		log.Fatal("usage: emulate [-native] [-linux image] [-busybox program] [-from folder] [-run tests] folder")
	}
	if err := check(flag.Arg(0)); err != nil {
		log.Fatalf("emulate: %s: %v", flag.Arg(0), err)
	}
}

func check(pkg string) error {
	dispatch, err := os.ReadFile(filepath.Join(pkg, dispatchFile))
	if err != nil {
		return err
	}
	work, err := os.MkdirTemp("", "emulate")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	console, err := boot(work, pkg)
	if err != nil {
		return err
	}
	profile := regexp.MustCompile(`(?m)^.*` + dispatchFile + `:(\d+)\.\d+,(\d+)\.\d+ \d+ (\d+)\r?\n`)
	fmt.Print(profile.ReplaceAllString(console, ""))
	if !strings.Contains(console, passed) {
		return errors.New("the tests did not pass")
	}
	ran := map[int]bool{}
	for _, block := range profile.FindAllStringSubmatch(console, -1) {
		last, _ := strconv.Atoi(block[2])
		ran[last] = block[3] != "0"
	}
	call, kernels := regexp.MustCompile(`^\s+(\w+AVX512)\(`), 0
	for i, line := range strings.Split(string(dispatch), "\n") {
		if name := call.FindStringSubmatch(line); name != nil {
			if kernels++; !ran[i+1] {
				err = errors.Join(err, fmt.Errorf("no test called %s", name[1]))
			}
		}
	}
	if err != nil {
		return err
	}
	fmt.Printf("emulate: all %d AVX-512 kernels ran; go generate now enables them\n", kernels)
	return lanes.MarkChecked(pkg)
}

// boot returns what the guest wrote to its console.
func boot(work, pkg string) (string, error) {
	for name, content := range map[string]string{
		"root/init": guestInit, "root/pattern": *pattern, "iso/isolinux.cfg": bootLine, "bochsrc": machine, "debugger": "continue\n",
	} {
		path := filepath.Join(work, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o755)); err != nil {
			return "", err
		}
	}
	env := append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64", "TERM=dumb", "LINUX="+absolute(*linux), "BUSYBOX="+absolute(*busybox))
	run := func(dir string, words ...string) error {
		command := exec.Command(words[0], words[1:]...)
		command.Dir, command.Env = dir, env
		if out, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", words[0], err, bytes.TrimSpace(out))
		}
		return nil
	}
	tests := absolute(cmp.Or(*from, pkg))
	covered, err := filepath.Rel(tests, absolute(pkg))
	if err != nil {
		return "", err
	}
	if err := run(tests, "go", "test", "-c", "-coverpkg", "./"+covered, "-ldflags=-s", "-o", filepath.Join(work, "root/test")); err != nil {
		return "", err
	}
	if *native {
		if err := run(tests, filepath.Join(work, "root/test"), "-test.short", "-test.run", *pattern, "-test.coverprofile", filepath.Join(work, "cover")); err != nil {
			return "", err
		}
		profile, err := os.ReadFile(filepath.Join(work, "cover"))
		return passed + "\n" + strings.Join(regexp.MustCompile(`.*`+dispatchFile+`.*\n`).FindAllString(string(profile), -1), ""), err
	}
	if err := run(work, "sh", "-c", pack); err != nil {
		return "", err
	}
	// Bochs reports even a guest's power-off as a failure, so its error matters only if the guest said nothing.
	failure := run(work, "bochs", "-q", "-f", "bochsrc", "-rc", "debugger")
	console, err := os.ReadFile(filepath.Join(work, "serial.txt"))
	if err != nil {
		return "", errors.Join(failure, err)
	}
	return string(console), nil
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}
