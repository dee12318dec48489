package main

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"unironic/conductor/plan"
	"unironic/pxe"
)

// archURLs is a flag that takes URL or ARCH=URL, several times or separated by commas.
type archURLs struct {
	urls *plan.ByArch
}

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

// byteSize is a flag that takes sizes such as 20GiB, 500M or 1048576. Every unit is a power of 1024.
type byteSize int64

var byteSizeForm = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([KMGT]?)I?B?$`)

func (s *byteSize) Set(value string) error {
	parts := byteSizeForm.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(value)))
	if parts == nil {
		return errors.New("give a size such as 20GiB")
	}
	number, err := strconv.ParseFloat(parts[1], 64)
	bytes := number * math.Pow(1024, float64(slices.Index([]string{"", "K", "M", "G", "T"}, parts[2])))
	if err != nil || bytes < 1 || bytes >= math.MaxInt64 {
		return errors.New("the size is out of range")
	}
	*s = byteSize(bytes)
	return nil
}

func (s *byteSize) String() string { return fmt.Sprintf("%gGiB", float64(*s)/(1<<30)) }

func (*byteSize) Type() string { return "size" }

// choice is a flag that takes one of a few words.
type choice struct {
	value   *string
	allowed []string
}

func oneOf(value *string, allowed ...string) choice {
	*value = allowed[0]
	return choice{value, allowed}
}

func (c choice) Set(value string) error {
	if value = strings.ToLower(strings.TrimSpace(value)); !slices.Contains(c.allowed, value) {
		return fmt.Errorf("the choices are %s", strings.Join(c.allowed, ", "))
	}
	*c.value = value
	return nil
}

func (c choice) String() string { return *c.value }

func (c choice) Type() string { return strings.Join(c.allowed, "|") }
