// Package cliflag adds our flag types to pflag, and reads flags from the environment.
//
// Every flag has a variable: --boot-listen is UNIRONIC_BOOT_LISTEN. The command line wins over it, and an empty
// variable counts as not set.
package cliflag

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"unironic/conductor/plan"
	"unironic/pxe"
)

// archURLs is a flag that takes URL or ARCH=URL, several times or separated by commas.
type archURLs struct {
	urls *plan.ByArch
}

// URLsByArch returns a flag that fills urls.
func URLsByArch(urls *plan.ByArch) pflag.Value { return archURLs{urls} }

var archURLStart = regexp.MustCompile(`(?:^|,)\s*(?:([\w-]+)=)?[A-Za-z]+://`)

func (f archURLs) Set(value string) error {
	starts := archURLStart.FindAllStringSubmatchIndex(value, -1)
	if len(starts) == 0 || starts[0][0] != 0 {
		return errors.New("give an http, https or file URL, or ARCH=URL")
	}
	if *f.urls == nil {
		*f.urls = plan.ByArch{}
	}
	for i, start := range starts {
		end := len(value)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		arch, from := "", start[0]
		if start[2] >= 0 {
			arch, from = pxe.NormalArch(value[start[2]:start[3]]), start[3]+1
		}
		(*f.urls)[arch] = strings.Trim(value[from:end], ", ")
	}
	return nil
}

func (f archURLs) String() string { return strings.Join(slices.Sorted(maps.Values(*f.urls)), ",") }

func (archURLs) Type() string { return "[arch=]url" }

// ByteSize is a flag that takes sizes such as 20GiB, 500M or 1048576. Every unit is a power of 1024.
type ByteSize int64

var byteSizeForm = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([KMGT]?)I?B?$`)

func (s *ByteSize) Set(value string) error {
	parts := byteSizeForm.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(value)))
	if parts == nil {
		return errors.New("give a size such as 20GiB")
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	bytes := number * math.Pow(1024, float64(slices.Index([]string{"", "K", "M", "G", "T"}, parts[2])))
	if err != nil || bytes < 1 || bytes >= math.MaxInt64 {
		return errors.New("the size is out of range")
	}
	*s = ByteSize(bytes)
	return nil
}

func (s *ByteSize) String() string { return fmt.Sprintf("%gGiB", float64(*s)/(1<<30)) }

func (*ByteSize) Type() string { return "size" }

// Choice is a flag that takes one of a few words.
type Choice struct {
	value   *string
	allowed []string
}

// OneOf returns a flag whose default is the first of the allowed words.
func OneOf(value *string, allowed ...string) Choice {
	*value = allowed[0]
	return Choice{value, allowed}
}

// Allowed returns the words that the flag takes.
func (c Choice) Allowed() []string { return c.allowed }

func (c Choice) Set(value string) error {
	if value = strings.ToLower(strings.TrimSpace(value)); !slices.Contains(c.allowed, value) {
		return fmt.Errorf("the choices are %s", strings.Join(c.allowed, ", "))
	}
	*c.value = value
	return nil
}

func (c Choice) String() string { return *c.value }

func (c Choice) Type() string { return strings.Join(c.allowed, "|") }
