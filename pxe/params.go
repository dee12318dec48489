package pxe

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxParamBytes leaves room in the kernel's 2048 bytes for what loaders add. The kernel silently drops anything beyond
// that, and syslinux reads the tail of a very long line as a new line.
const maxParamBytes = 1950

// SplitParams splits a kernel command line as the kernel does: at spaces outside double quotes.
// The quotes are kept, and line breaks count as spaces.
func SplitParams(line string) ([]string, error) {
	if !utf8.ValidString(line) {
		return nil, errors.New("the kernel parameters are not valid UTF-8")
	}
	var params []string
	var param strings.Builder
	quoted := false
	for _, r := range strings.ReplaceAll(line, "\r\n", "\n") + " " {
		switch {
		case unicode.IsSpace(r) && quoted:
			param.WriteByte(' ')
		case unicode.IsSpace(r):
			// A lone backslash continued a line in the file that the parameters were copied from.
			if param.Len() > 0 && param.String() != `\` {
				params = append(params, param.String())
			}
			param.Reset()
		case unicode.Is(unicode.Cf, r): // a BOM or zero-width mark that came with pasted text
		case unicode.IsControl(r):
			return nil, fmt.Errorf("the kernel parameters hold the control character %U", r)
		default:
			quoted = quoted != (r == '"')
			param.WriteRune(r)
		}
	}
	if quoted {
		return nil, fmt.Errorf("the kernel parameter %s opens a double quote and never closes it",
			paramName(param.String()))
	}
	return params, nil
}

// paramName quotes a parameter for an error, without its value, which may be a secret.
func paramName(param string) string {
	name, _, _ := strings.Cut(param, "=")
	return fmt.Sprintf("%.40q", name)
}

// paramValue returns the value of the last parameter with the given name.
func paramValue(params []string, name string) (value string, found bool) {
	for _, param := range params {
		if rest, ok := strings.CutPrefix(strings.ReplaceAll(param, `"`, ""), name+"="); ok {
			value, found = rest, true
		}
	}
	return value, found
}

// Syslinux and the kernel's EFI stub load any file that such a word names, quoted or not.
var initrdWord = regexp.MustCompile(`(^|[ "])initrd\+?=`)

// cleanParams returns one parameter per element, with nothing that could end a line in any loader's script.
func cleanParams(given []string) ([]string, error) {
	var params []string
	for _, text := range given {
		split, err := SplitParams(text)
		if err != nil {
			return nil, err
		}
		params = append(params, split...)
	}
	line := strings.Join(params, " ")
	if initrdWord.MatchString(line) {
		return nil, errors.New(`the kernel parameters hold "initrd=", which would load another file: ` +
			`remove it, the ramdisk is passed for you`)
	}
	if len(line) > maxParamBytes {
		return nil, fmt.Errorf("the kernel parameters take %d bytes, and at most %d fit the kernel's command line",
			len(line), maxParamBytes)
	}
	return params, nil
}

// grubPlain matches a parameter that GRUB reads as the kernel would, so it can be written as it is.
var grubPlain = regexp.MustCompile(`^(?:[-\w.,:/=+@%^~!\[\]()]|"[-\w.,:/=+@%^~!\[\]() ]+")+$`)

// grubWords quotes parameters for a GRUB script. GRUB itself puts double quotes around one with spaces.
func grubWords(params []string) []string {
	words := make([]string, len(params))
	for i, param := range params {
		words[i] = param
		if !grubPlain.MatchString(param) {
			words[i] = "'" + strings.NewReplacer(`"`, "", "'", `'\''`).Replace(param) + "'"
		}
	}
	return words
}

// checkNetworkParams refuses what must not be in a script at a guessable path.
func checkNetworkParams(params []string, forIPXE bool) error {
	if _, found := paramValue(params, "ipa-agent-token"); found {
		return errors.New("the kernel parameters hold ipa-agent-token, " +
			"but anyone on the network can read a network-boot script")
	}
	if forIPXE {
		return checkIPXEParams(params)
	}
	return nil
}

// checkIPXEParams refuses what iPXE would read as script. It has no way to quote.
func checkIPXEParams(params []string) error {
	for _, param := range params {
		for word := range strings.FieldsSeq(param) {
			var syntax string
			switch {
			case strings.Contains(word, "${"):
				syntax = "${"
			case word == "||", word == "&&", word == ";":
				syntax = word
			case strings.HasPrefix(word, "#"):
				syntax = "#"
			case strings.HasSuffix(word, `\`):
				syntax = `\`
			default:
				continue
			}
			return fmt.Errorf("the kernel parameter %s holds %s, which iPXE would read as script and cannot quote: "+
				"remove it, or use another boot interface", paramName(param), syntax)
		}
	}
	return nil
}
