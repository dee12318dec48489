package scrub

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The lengths of a skeleton from which a value is replaced outside its own field: as a word, and inside one.
const (
	shortestMatched    = 4
	shortestInsideWord = 7
	// shortestPlain is for a value of only letters or only digits, which other text has by chance.
	shortestPlain = 10
	shortestHexID = 12
)

// commonWords are names of users and hosts, and passwords, that Redfish also uses as words.
var commonWords = strings.Fields(`admin administrator root user username operator password secret guest anonymous public
	private default system systems manager managers chassis server host hostname localhost local domain node redfish
	ipmi bios uefi raid http https boot power storage memory test login service update network console serial name
	idrac openbmc embedded internal example`)

// skeleton is a text's letters and digits in lower case. All spellings of a value, such as 52:54:00:AB:00:01 and
// 5254.00ab.0001, have the same.
type skeleton struct {
	text string
	// from and to say where each byte is in the original, which may have it as an escape such as %41.
	from, to []int
}

func skeletonOf(text string) skeleton {
	bare, places := make([]byte, 0, len(text)), make([]int, 2*len(text))
	from, to := places[:0:len(text)], places[len(text):len(text)]
	for i := 0; i < len(text); {
		c, width := text[i], 1
		if c == '%' && i+3 <= len(text) {
			if escaped, err := hex.DecodeString(text[i+1 : i+3]); err == nil {
				c, width = escaped[0], 3
			}
		}
		if isUpper(c) {
			c += 'a' - 'A'
		}
		if isAlphanumeric(c) {
			bare, from, to = append(bare, c), append(from, i), append(to, i+width)
		}
		i += width
	}
	return skeleton{string(bare), from, to}
}

// privateValue is a value that is to be replaced, other than an IP address.
type privateValue struct {
	kind     kind
	spelling string // as it was first seen
	bare     string // its skeleton
	standIn  string // empty until it is needed
	hasHosts bool   // it is a domain, so what stands before it with a dot is a host
}

func (v *privateValue) isHexID() bool {
	return v.kind != secret && len(v.bare) >= shortestHexID && isHex(v.bare)
}

type privateValues struct {
	all map[string]*privateValue // by skeleton
	// lengths has, for the start of a skeleton, the lengths of the values that are looked for in other text.
	lengths map[string][]int
	public  map[string]bool
	counts  map[string]int
}

func newPrivateValues() *privateValues {
	return &privateValues{
		all: map[string]*privateValue{}, lengths: map[string][]int{}, public: map[string]bool{}, counts: map[string]int{},
	}
}

// addPublic notes each run of words in a product's name.
func (p *privateValues) addPublic(text string) {
	const mostWords = 8
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r < 0x80 && !isAlphanumeric(byte(r)) })
	for from := range words {
		for to := from + 1; to <= min(len(words), from+mostWords); to++ {
			p.public[strings.Join(words[from:to], "")] = true
		}
	}
}

// add notes a value, with the other forms that firmware gives it.
func (p *privateValues) add(of kind, text string) *privateValue {
	if known := p.all[skeletonOf(text).text]; known != nil {
		return known
	}
	value := p.addSpelling(of, text)
	if p.isLookedFor(value) {
		for _, form := range otherForms(value) {
			p.addSpelling(serial, form)
		}
	}
	return value
}

func (p *privateValues) addSpelling(of kind, text string) *privateValue {
	bare := skeletonOf(text).text
	if p.all[bare] == nil {
		p.all[bare] = &privateValue{kind: of, spelling: text, bare: bare}
	}
	if p.isLookedFor(p.all[bare]) {
		if start := bare[:shortestMatched]; !slices.Contains(p.lengths[start], len(bare)) {
			p.lengths[start] = append(p.lengths[start], len(bare))
		}
	}
	return p.all[bare]
}

// isLookedFor is false for a value that would be found where it is not meant. That is replaced only in its own field.
func (p *privateValues) isLookedFor(v *privateValue) bool {
	return len(v.bare) >= shortestMatched && !isPlaceholder(v.bare) && !slices.Contains(commonWords, v.bare) &&
		(!p.public[v.bare] || v.kind == serial && hasDigit(v.bare))
}

func otherForms(v *privateValue) (forms []string) {
	const uuidSize, serviceTagLength, longestEncoded = 16, 7, 64
	if id, err := hex.DecodeString(v.bare); err == nil && v.isHexID() {
		if len(id) == uuidSize { // SMBIOS has the first three groups little-endian.
			swapped := slices.Clone(id)
			slices.Reverse(swapped[:4])
			slices.Reverse(swapped[4:6])
			slices.Reverse(swapped[6:8])
			forms = append(forms, hex.EncodeToString(swapped))
		}
		slices.Reverse(id)
		return append(forms, hex.EncodeToString(id))
	}
	if code, err := strconv.ParseUint(v.bare, 36, 64); err == nil && len(v.bare) == serviceTagLength {
		forms = append(forms, strconv.FormatUint(code, 10)) // Dell's express service code
	}
	if len(v.bare) < shortestInsideWord || len(v.spelling) > longestEncoded {
		return forms
	}
	// In base64 a value has three forms, depending on what comes before it. Their ends depend on its neighbours.
	for shift := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString([]byte(strings.Repeat(" ", shift) + v.spelling))
		forms = append(forms, encoded[(shift*8+5)/6:(shift+len(v.spelling))*8/6])
	}
	return append(forms, hex.EncodeToString([]byte(v.spelling)))
}

// edits finds the values in a text.
func (p *privateValues) edits(text string) (edits []edit) {
	bare := skeletonOf(text)
	for at := 0; at+shortestMatched <= len(bare.text); at++ {
		for _, length := range p.lengths[bare.text[at:at+shortestMatched]] {
			if at+length > len(bare.text) {
				continue
			}
			value, from, to := p.all[bare.text[at:at+length]], bare.from[at], bare.to[at+length-1]
			if value != nil && p.isLookedFor(value) && value.isMeant(text, from, to) {
				from, to = value.widen(text, from, to)
				edits = append(edits, edit{from, to, func() string { return p.standIn(value, text[from:to]) }})
			}
		}
	}
	return edits
}

// isMeant tells the value from other text that happens to have its skeleton.
func (v *privateValue) isMeant(text string, from, to int) bool {
	found := text[from:to]
	switch {
	case strings.Count(found, "/") > strings.Count(v.spelling, "/"):
		return false
	case len(v.bare) >= shortestHexID:
		return true
	case isDigits(v.bare): // With other separators it is a date or a version.
		return (found == v.bare || found == v.spelling) &&
			(len(v.bare) >= shortestPlain || standsAlone(text, from, to))
	case !hasDigit(v.bare) && len(v.bare) < shortestPlain: // A host named "status" leaves the property Status alone.
		return standsAlone(text, from, to) && (strings.Contains(v.spelling, found) ||
			strings.EqualFold(found, v.spelling) && (found == strings.ToLower(found) || found == strings.ToUpper(found)))
	}
	return len(v.bare) >= shortestInsideWord || standsAlone(text, from, to)
}

// widen takes in the signs at a password's ends, and the host in front of a domain.
func (v *privateValue) widen(text string, from, to int) (int, int) {
	own := skeletonOf(v.spelling)
	if before := v.spelling[:own.from[0]]; strings.HasSuffix(text[:from], before) {
		from -= len(before)
	}
	if after := v.spelling[own.to[len(own.to)-1]:]; strings.HasPrefix(text[to:], after) {
		to += len(after)
	}
	if v.hasHosts && strings.HasSuffix(text[:from], ".") {
		for limit := from - longestHostName; from > max(limit, 0) && isInHostName(text[from-1]); {
			from--
		}
	}
	return from, to
}

// standIn returns what replaces one spelling of a value. An id in hexadecimal keeps its separators.
func (p *privateValues) standIn(v *privateValue, spelling string) string {
	for v.standIn == "" || p.all[skeletonOf(v.standIn).text] != nil {
		v.standIn = p.next(v)
	}
	places := skeletonOf(spelling)
	if !v.isHexID() || len(places.text) != len(v.standIn) {
		return v.standIn
	}
	var out strings.Builder
	done := 0
	for i := range len(v.standIn) {
		out.WriteString(spelling[done:places.from[i]] + v.standIn[i:i+1])
		done = places.to[i]
	}
	return out.String() + spelling[done:]
}

func (p *privateValues) next(v *privateValue) string {
	format := map[kind]string{
		secret: "secret%d", serial: "SERIAL%d", sku: "SERIAL%d", host: "host%d", domain: "domain%d.example",
		user: "user%d", location: "file%d", personal: "text%d",
	}[v.kind]
	switch {
	case v.isHexID(): // 02 starts a MAC address that no maker has.
		format = "02%0" + strconv.Itoa(len(v.bare)-2) + "d"
	case v.kind == host && strings.Contains(v.spelling, "."):
		format += ".example"
	case v.kind == location:
		withoutQuery, _, _ := strings.Cut(v.spelling, "?")
		p.counts[format]++
		return fmt.Sprintf(format, p.counts[format]) + imageType.FindString(withoutQuery)
	}
	p.counts[format]++
	return fmt.Sprintf(format, p.counts[format])
}
