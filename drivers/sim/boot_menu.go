package sim

import (
	"errors"
	"regexp"
	"strings"
)

// menuEntry is what a boot loader's configuration tells it to start.
type menuEntry struct {
	kernel, initrd, line string
}

var errNoKernel = errors.New("the menu names no kernel")

func parseGRUB(config string) (menuEntry, error) {
	entry, _, err := readGRUB(config, nil)
	if err == nil && entry.kernel == "" {
		err = errNoKernel
	}
	return entry, err
}

// readGRUB returns a configuration's first kernel with the initrd after it, or
// else the name of the configuration that it hands over to.
func readGRUB(config string, variables map[string]string) (entry menuEntry, next string, err error) {
	commands, err := splitGRUB(config, variables)
	if err != nil {
		return entry, "", err
	}
	for _, words := range commands {
		name, hasKernel := strings.TrimSuffix(words[0], "efi"), entry.kernel != ""
		switch {
		case name == "exit" && !hasKernel:
			return entry, "", errNextDevice
		case len(words) < 2:
		case name == "configfile" && !hasKernel:
			return entry, words[1], nil
		case name == "linux" && !hasKernel:
			entry = menuEntry{kernel: words[1], line: grubKernelLine(words[2:])}
		case name == "initrd" && hasKernel:
			entry.initrd = words[1]
			return entry, "", nil
		}
	}
	if entry.kernel == "" {
		err = errNoKernel
	}
	return entry, "", err
}

// grubKernelLine joins arguments as GRUB's linux command does, which quotes some of them anew.
func grubKernelLine(arguments []string) string {
	escape := strings.NewReplacer(`\`, `\\`, `'`, `\'`, `"`, `\"`)
	words := make([]string, len(arguments))
	for i, argument := range arguments {
		if words[i] = escape.Replace(argument); strings.Contains(argument, " ") {
			words[i] = `"` + words[i] + `"`
		}
	}
	return strings.Join(words, " ")
}

var grubVariable = regexp.MustCompile(`^\$(?:\{(\w+)\}|(\w+|[?#*@]))`)

// splitGRUB breaks a script into commands and words, undoing quotes and expanding variables.
func splitGRUB(script string, variables map[string]string) ([][]string, error) {
	var (
		commands [][]string
		words    []string
		word     []byte
		inWord   bool
		quote    byte
	)
	script += "\n"
	for i := 0; i < len(script); i++ {
		c := script[i]
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == '\'':
			word = append(word, c)
		case c == '\\' && (quote == 0 || strings.IndexByte("$\"\\\n", script[i+1]) >= 0):
			if i++; script[i] != '\n' {
				word, inWord = append(word, script[i]), true
			}
		case c == '$' && grubVariable.MatchString(script[i:]):
			match := grubVariable.FindStringSubmatch(script[i:])
			word = append(word, variables[match[1]+match[2]]...)
			inWord = inWord || len(word) > 0
			i += len(match[0]) - 1
		case quote != 0:
			word = append(word, c)
		case c == '\'' || c == '"':
			quote, inWord = c, true
		case c == '#' && !inWord:
			i += strings.IndexByte(script[i:], '\n') - 1
		case strings.IndexByte("|&<>", c) >= 0:
			return nil, errors.New("syntax error at an unquoted " + string(c))
		case strings.IndexByte(" \t\r\n;{}", c) >= 0:
			if inWord {
				words, word, inWord = append(words, string(word)), nil, false
			}
			if c != ' ' && c != '\t' && words != nil {
				commands, words = append(commands, words), nil
			}
		default:
			word, inWord = append(word, c), true
		}
	}
	if quote != 0 {
		return nil, errors.New("syntax error: a quote is not closed")
	}
	return commands, nil
}

// syslinuxLabel is one label of an isolinux or pxelinux configuration.
type syslinuxLabel struct {
	menuEntry
	local        bool // go on to the next boot device
	appendBootIF bool
}

func parseSyslinux(config string) (menuEntry, error) {
	label := defaultSyslinuxLabel(config)
	if label.kernel == "" {
		return menuEntry{}, errNoKernel
	}
	return label.menuEntry, nil
}

// defaultSyslinuxLabel returns the label that "default" names, or else the first.
func defaultSyslinuxLabel(config string) syslinuxLabel {
	var wanted string
	var chosen *syslinuxLabel
	labels, current := map[string]*syslinuxLabel{}, &syslinuxLabel{}
	for line := range strings.Lines(config) {
		words := strings.Fields(line)
		if len(words) < 2 {
			continue
		}
		switch strings.ToLower(words[0]) {
		case "default":
			wanted = words[1]
		case "label":
			current = &syslinuxLabel{}
			if labels[words[1]] = current; chosen == nil {
				chosen = current
			}
		case "kernel", "linux":
			current.kernel = words[1]
		case "initrd":
			current.initrd = words[1]
		case "append":
			current.line = strings.Join(words[1:], " ")
		case "localboot":
			current.local = true
		case "ipappend", "sysappend":
			current.appendBootIF = words[1] == "2" || words[1] == "3"
		}
	}
	if named := labels[wanted]; named != nil {
		chosen = named
	}
	if chosen == nil {
		return syslinuxLabel{}
	}
	if initrd := kernelParameters(chosen.line)["initrd"]; initrd != "" {
		chosen.initrd = initrd
	}
	return *chosen
}
