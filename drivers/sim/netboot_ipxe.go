package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxIPXECommands = 10_000

var ipxeSetting = regexp.MustCompile(`\$\{([^{}:]*)(?::(\w+))?\}`)

// ipxe interprets the part of iPXE's language that provisioning scripts use.
type ipxe struct {
	firmware
	settings map[string]string
	depth    int
	executed int

	selected menuEntry
	sums     map[string]string // of the downloaded images, by name
	booted   *payload
}

// ipxeScript is the position in one running script.
type ipxeScript struct {
	location *url.URL
	lines    []string
	next     int
	exited   bool
}

func (f firmware) runIPXE(ctx context.Context) (payload, error) {
	if f.dhcp.IPXEScript == "" {
		return payload{}, errNoOffer
	}
	mac, platform := f.machine.MAC(), "efi"
	if f.override.mode == Legacy {
		platform = "pcbios"
	}
	x := &ipxe{firmware: f, sums: map[string]string{}, settings: map[string]string{
		"mac": mac, "net0/mac": mac, "netX/mac": mac,
		"uuid": f.machine.uuid, "serial": f.machine.Serial(), "platform": platform, "buildarch": "x86_64",
	}}
	err := x.chain(ctx, &url.URL{}, f.dhcp.IPXEScript)
	if x.booted != nil {
		return *x.booted, nil
	}
	return payload{}, fmt.Errorf("iPXE: %w", cmp.Or(err, errNextDevice))
}

func resolve(base *url.URL, reference string) (*url.URL, error) {
	location, err := base.Parse(reference)
	if err != nil {
		return nil, errors.New("malformed URL")
	}
	return location, nil
}

func (x *ipxe) chain(ctx context.Context, base *url.URL, reference string) error {
	x.depth++
	defer func() { x.depth-- }()
	if x.depth > maxScriptDepth {
		return errors.New("scripts chain each other without end")
	}
	location, err := resolve(base, reference)
	if err != nil {
		return err
	}
	text, err := x.fetchText(ctx, location)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(text, "#!ipxe") {
		return errors.New("not an iPXE script")
	}
	return x.run(ctx, &ipxeScript{location: location, lines: strings.Split(strings.ReplaceAll(text, "\\\n", ""), "\n")})
}

// run ends at the first line that fails, as iPXE does.
func (x *ipxe) run(ctx context.Context, script *ipxeScript) error {
	for script.next < len(script.lines) && !script.exited && x.booted == nil {
		words := strings.Fields(script.lines[script.next])
		script.next++
		if len(words) > 0 && words[0][0] == ':' {
			words = words[1:]
		}
		if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
			words = words[:comment]
		}
		if x.executed++; x.executed > maxIPXECommands || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), errors.New("the script does not end"))
		}
		if err := x.runLine(ctx, script, words); err != nil {
			return err
		}
	}
	return nil
}

// runLine follows "||", "&&" and ";" from left to right. A missing last command succeeds.
func (x *ipxe) runLine(ctx context.Context, script *ipxeScript, words []string) (err error) {
	for execute := true; ; {
		end := slices.IndexFunc(words, func(word string) bool { return word == "||" || word == "&&" || word == ";" })
		if end < 0 {
			end = len(words)
		}
		if execute {
			err = x.execute(ctx, script, x.expand(words[:end]))
			if jumped := end > 0 && words[0] == "goto" && err == nil; jumped || script.exited || x.booted != nil {
				return err
			}
		}
		if end == len(words) {
			return err
		}
		execute = words[end] == ";" || (words[end] == "&&") == (err == nil)
		words = words[end+1:]
	}
}

// expand replaces settings from the inside out, so that ${net${n}/mac} works.
func (x *ipxe) expand(words []string) []string {
	expanded := slices.Clone(words)
	for i := range expanded {
		for range maxScriptDepth {
			expanded[i] = ipxeSetting.ReplaceAllStringFunc(expanded[i], func(reference string) string {
				match := ipxeSetting.FindStringSubmatch(reference)
				if match[2] == "hexhyp" {
					return strings.ReplaceAll(x.settings[match[1]], ":", "-")
				}
				return x.settings[match[1]]
			})
			if len(expanded[i]) > maxScriptLength {
				expanded[i] = "" // iPXE would run out of memory
			}
		}
	}
	return expanded
}

// splitOptions separates a command's leading options from its arguments.
func splitOptions(words []string) (options map[string]string, arguments []string) {
	options = map[string]string{}
	for len(words) > 0 && strings.HasPrefix(words[0], "--") {
		name, value, inline := strings.Cut(words[0], "=")
		if words = words[1:]; !inline && len(words) > 0 &&
			slices.Contains([]string{"--name", "--timeout", "--drive"}, name) {
			value, words = words[0], words[1:]
		}
		options[name] = value
	}
	return options, words
}

func (x *ipxe) execute(ctx context.Context, script *ipxeScript, words []string) error {
	if len(words) == 0 {
		return nil
	}
	options, arguments := splitOptions(words[1:])
	first, rest := "", []string(nil)
	if len(arguments) > 0 {
		first, rest = arguments[0], arguments[1:]
	}
	setting, _, _ := strings.Cut(first, ":")
	switch words[0] {
	case "echo", "dhcp": // there is no console, and the NIC has its address
	case "sleep":
		pause(ctx, x.web.retryPause)
	case "isset":
		return failUnless(first != "", "not set")
	case "iseq":
		return failUnless(len(rest) == 1 && first == rest[0], "not equal")
	case "set":
		x.settings[setting] = strings.Join(rest, " ")
	case "inc":
		value, _ := strconv.Atoi(x.settings[setting]) // an unset one counts as zero
		x.settings[setting] = strconv.Itoa(value + 1)
	case "goto":
		return script.jump(first)
	case "exit":
		script.exited = true
		return failUnless(first == "" || first == "0", "exit "+first)
	case "chain":
		return x.chain(ctx, script.location, first)
	case "imgfree":
		x.selected = menuEntry{}
	case "kernel", "initrd":
		name, err := x.download(ctx, script.location, first, options["--name"])
		if err == nil && words[0] == "kernel" {
			x.selected.kernel, x.selected.line = name, strings.Join(rest, " ")
		} else if err == nil {
			x.selected.initrd = name
		}
		return err
	case "boot":
		return x.boot(x.loadSelected())
	case "sanboot":
		if first == "" {
			return x.boot(x.loadDisk())
		}
		return x.boot(x.loadISO(ctx, first))
	default:
		return fmt.Errorf("%s: command not found", words[0])
	}
	return nil
}

func failUnless(ok bool, problem string) error {
	if ok {
		return nil
	}
	return errors.New(problem)
}

func (s *ipxeScript) jump(label string) error {
	for i, line := range s.lines {
		if words := strings.Fields(line); len(words) > 0 && words[0] == ":"+label {
			s.next = i
			return nil
		}
	}
	return fmt.Errorf("no such label %q", label)
}

// download fetches an image and returns the name it goes by.
func (x *ipxe) download(ctx context.Context, base *url.URL, reference, name string) (string, error) {
	location, err := resolve(base, reference)
	if err != nil {
		return "", err
	}
	name = cmp.Or(name, path.Base(location.Path))
	if x.sums[name], err = x.fetchSum(ctx, location); err != nil {
		return "", fmt.Errorf("fetch %s: %w", name, err)
	}
	return name, nil
}

func (x *ipxe) loadSelected() (payload, error) {
	switch {
	case x.selected.kernel == "":
		return payload{}, errors.New("no image selected")
	case x.override.mode == UEFI && !slices.Contains(strings.Fields(x.selected.line), "initrd="+x.selected.initrd):
		return payload{}, errors.New("under UEFI the kernel finds its initrd only by initrd=NAME")
	}
	return loadKernel(x.selected, func(name string) (string, error) { return x.sums[name], nil })
}

func (x *ipxe) boot(loaded payload, err error) error {
	if err == nil {
		x.booted = &loaded
	}
	return err
}
