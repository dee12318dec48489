package scrub

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// fourNumbers also finds an address inside a host's name, such as ip-10-0-0-7.
	fourNumbers = regexp.MustCompile(`\d+(?:\.\d+){3,}|\d+(?:-\d+){3,}|\d+(?:_\d+){3,}`)
	ipv6Run     = regexp.MustCompile(`(?i)[0-9a-f]*(?:(?::|%3A)[0-9a-f.]*){2,}`)
	// beforeVersion matches the end of a text that announces a version.
	beforeVersion = regexp.MustCompile(`(?i)(?:version|\b(?:firmware|revision|rev|ver|fw|bios|v))[ .:=("']*$`)
	aboutVersions = regexp.MustCompile(`(?i)version|firmware|bios`)

	// standInNetworks are set aside for documentation.
	standInNetworks = []string{"192.0.2.", "198.51.100.", "203.0.113."}
)

// addresses replaces IP addresses, and tells them from versions such as 2.10.0.4.
type addresses struct {
	// certain are those that stood in a field for addresses.
	certain  map[netip.Addr]bool
	versions map[string]bool
	standIns map[netip.Addr]string
	// networks are those of standInNetworks that the tree does not use itself.
	networks []string
}

func newAddresses() *addresses {
	return &addresses{
		certain: map[netip.Addr]bool{}, versions: map[string]bool{}, standIns: map[netip.Addr]string{},
		networks: slices.Clone(standInNetworks),
	}
}

func (a *addresses) noteVersions(text string) {
	for _, number := range fourNumbers.FindAllString(text, -1) {
		a.versions[number] = true
	}
}

// add reports whether the text is one address, perhaps with a port or a prefix length.
func (a *addresses) add(text string) bool {
	address, err := netip.ParseAddr(strings.Trim(text, "[]"))
	if withPort, portErr := netip.ParseAddrPort(text); portErr == nil {
		address, err = withPort.Addr(), nil
	} else if network, prefixErr := netip.ParsePrefix(text); prefixErr == nil {
		address, err = network.Addr(), nil
	}
	if err != nil || hexPairs.FindString(text) == text { // A WWN has eight groups too.
		return false
	}
	a.certain[address.WithZone("").Unmap()] = true
	return true
}

// avoidNetworksIn keeps a stand-in from being an address that the tree has.
func (a *addresses) avoidNetworksIn(text string) {
	a.networks = slices.DeleteFunc(a.networks, func(network string) bool { return strings.Contains(text, network) })
}

func (a *addresses) edits(in textIn) (edits []edit) {
	if !hasDigit(in.text) && !strings.Contains(in.text, "::") {
		return nil
	}
	if strings.Count(in.text, ":") >= 2 || strings.Contains(in.text, "%3") {
		for _, run := range ipv6Run.FindAllStringIndex(in.text, -1) {
			edits = append(edits, a.ipv6Edit(in.text, run[0], run[1])...)
		}
	}
	if max(strings.Count(in.text, "."), strings.Count(in.text, "-"), strings.Count(in.text, "_")) >= 3 {
		for _, run := range fourNumbers.FindAllStringIndex(in.text, -1) {
			edits = append(edits, a.ipv4Edits(in, run[0], run[1])...)
		}
	}
	return edits
}

// ipv6Edit finds the address in a run that may begin with the end of a label, and end with a port or a full stop.
func (a *addresses) ipv6Edit(text string, from, to int) []edit {
	const longest = 80
	unescape := strings.NewReplacer("%3A", ":", "%3a", ":")
	for start := from; start < min(to, from+longest); start++ {
		for end := min(to, start+longest); end > start && standsAlone(text, start, len(text)); end-- {
			if !standsAlone(text, start, end) {
				continue
			}
			address, err := netip.ParseAddr(unescape.Replace(text[start:end]))
			if err != nil || !address.Is6() {
				continue
			}
			rest := a.ipv6Edit(text, end, to)
			if address.IsUnspecified() || hexPairs.FindString(text[start:end]) == text[start:end] {
				return rest
			}
			return append(rest, edit{start, end, func() string { return a.standIn(address.Unmap()) }})
		}
	}
	return nil
}

// ipv4Edits looks at each four numbers in a run. Only a known address is found in a longer run, or without dots.
func (a *addresses) ipv4Edits(in textIn, from, to int) (edits []edit) {
	run := in.text[from:to]
	separator := strings.TrimLeft(run, digits)[:1]
	numbers := strings.Split(run, separator)
	for i := 0; i+4 <= len(numbers); i++ {
		text := strings.Join(numbers[i:i+4], separator)
		address, valid := parseIPv4(numbers[i : i+4])
		switch {
		case !valid, address.IsUnspecified(), numbers[i] == "255": // The last is a mask.
		case in.version && text == strings.TrimSpace(in.text):
		case a.certain[address], len(numbers) == 4 && separator == "." && !a.isVersion(in, from, text, address):
			edits = append(edits, edit{from, from + len(text), func() string {
				return strings.ReplaceAll(a.standIn(address), ".", separator)
			}})
		}
		from += len(numbers[i]) + 1
	}
	return edits
}

// parseIPv4 also takes numbers that are padded with zeros.
func parseIPv4(numbers []string) (netip.Addr, bool) {
	var address [4]byte
	for i, number := range numbers {
		value, err := strconv.ParseUint(number, 10, 8)
		if err != nil || len(number) > 3 {
			return netip.Addr{}, false
		}
		address[i] = byte(value)
	}
	return netip.AddrFrom4(address), true
}

// isVersion decides about four numbers with dots. In doubt they are an address.
func (a *addresses) isVersion(in textIn, at int, numbers string, address netip.Addr) bool {
	const longestAnnouncement, highestLikelyMajor = 16, 9
	major := address.As4()[0]
	return in.version || a.versions[numbers] || major == 0 ||
		beforeVersion.MatchString(in.text[max(0, at-longestAnnouncement):at]) && !address.IsPrivate() ||
		major <= highestLikelyMajor && aboutVersions.MatchString(in.text[max(0, at-200):at])
}

func (a *addresses) standIn(address netip.Addr) string {
	const hostsInNetwork = 254
	if known := a.standIns[address]; known != "" {
		return known
	}
	n := len(a.standIns)
	switch {
	case address.Is6():
		a.standIns[address] = fmt.Sprintf("2001:db8:ffff::%x:%x", n>>16+1, n&0xffff)
	case n/hostsInNetwork < len(a.networks):
		a.standIns[address] = a.networks[n/hostsInNetwork] + strconv.Itoa(n%hostsInNetwork+1)
	default: // 240.0.0.0/4 is reserved.
		a.standIns[address] = netip.AddrFrom4([4]byte{240, byte(n >> 16), byte(n >> 8), byte(n)}).String()
	}
	return a.standIns[address]
}
