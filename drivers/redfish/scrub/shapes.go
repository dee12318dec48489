package scrub

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

const longestHostName = 253

var (
	pemBlock = regexp.MustCompile(`(?s)-----BEGIN .*?(?:-----END [A-Z0-9 ]*-----|$)`)
	// remoteFile is a URL, escaped or not, a Windows share, or an NFS export.
	remoteFile = regexp.MustCompile(`(?i)(?:[a-z][a-z0-9+]*(?:://|%3A%2F%2F)|(?:^|\B)(?:\\\\|//)\w|\b\w[\w.-]+:/\w)` +
		`(?:[^\s"'<>]*[^\s"'<>.,;)])?`)
	mailAddress = regexp.MustCompile(`[\w.+-]+(?:@|%40)((?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,})`)
	annotation  = regexp.MustCompile(`^(?:odata\.[a-zA-Z]+|[A-Z][a-z]+\.[A-Z]\w*[a-z]\w*)$`)
	storageName = regexp.MustCompile(`(?i)\b[in]qn\.\d{4}-\d\d\.[\w.:-]+`)
	dottedName  = regexp.MustCompile(`[A-Za-z0-9][A-Za-z0-9-]*(?:\.[A-Za-z0-9][A-Za-z0-9-]*)+`)

	// hexPairs is a MAC address, a WWN or a fingerprint.
	hexPairs = regexp.MustCompile(`(?i)[0-9a-f]{2}(?:(?:(?::|%3A)[0-9a-f]{2}){5,}|(?:-[0-9a-f]{2}){5,})`)
	// hexGroups is a UUID, or a MAC address or InfiniBand GUID in groups of four.
	hexGroups = regexp.MustCompile(`(?i)[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|` +
		`\b[0-9a-f]{4}(?:\.[0-9a-f]{4}){2,3}\b`)

	// labelled is a value in a sentence, such as Lenovo's "HstName=XCC-7Z23". The groups are the label, the sign and
	// the value.
	labelled = regexp.MustCompile(`(?i)\b(ho?st ?name|hstn|host|dn|domain(?: name)?|user(?: ?name| id)?|login id|account|` +
		`serial(?: ?number| no\.?)?|s/?n|(?:service|asset) ?tag|ppid|mac|wwn)("? ?[=:(] ?["']?| ["']| is | )([\w.@-]*\w)`)
	labelHints = []string{"st", "dn", "domain", "user", "login", "account", "serial", "sn", "s/n", "tag", "ppid", "mac", "wwn"}

	// actor is a user in a log's message. One from a directory is in no account.
	actor = regexp.MustCompile(`(?i)\b(?:(?:by|for) user|logged in (?:using|as)|log(?:in|out):|by:) ([\w.@\\-]*\w)|` +
		`\buser ([\w.@\\-]+) (?:has )?(?:logged|from)\b`)

	// topLevelDomains are those beside the countries' two letters, of which notCountries are file types.
	topLevelDomains = strings.Fields(`com org net edu gov mil int info biz cloud dev app tech xyz site online local lan
		internal intra intranet corp home lab private localdomain arpa example test invalid`)
	notCountries = strings.Fields(`id gz xz sh py so js fw rc md ko db en`)
	// longName is a host's under any other top-level domain, unless it ends in one of fileTypes.
	longName  = regexp.MustCompile(`^(?:[a-z][a-z0-9-]+\.){2,}[a-z]{3,}$`)
	fileTypes = strings.Fields(`json xml html txt log cgi zip tar tgz iso img efi bin exe rom pem crt service`)
)

// collectShapes finds the private values that give themselves away. Each pattern is behind a cheap test, since a tree
// has many texts.
func (s *scrubber) collectShapes(in textIn) {
	text := in.text
	for _, at := range remoteFiles(text) {
		s.addLocation(text[at[0]:at[1]])
	}
	for _, at := range mailAddresses(text) {
		s.values.add(personal, text[at[0]:at[1]])
		s.addDomain(text[at[2]:at[3]])
	}
	if in.version {
		return
	}
	if strings.Contains(text, ".") {
		for _, name := range storageName.FindAllString(text, -1) {
			s.values.add(serial, name)
		}
		for _, name := range dottedName.FindAllString(text, -1) {
			if isHostName(name) {
				s.addHost(name)
			}
		}
	}
	if hasDigit(text) && len(text) >= shortestHexID {
		s.collectHexIDs(text)
	}
	if lower := strings.ToLower(text); strings.ContainsAny(text, " =:(") &&
		slices.ContainsFunc(labelHints, func(hint string) bool { return strings.Contains(lower, hint) }) {
		s.collectLabelled(text)
	}
}

func (s *scrubber) collectHexIDs(text string) {
	if strings.Count(text, ":")+strings.Count(text, "-")+strings.Count(text, "%") >= 5 {
		for _, at := range hexPairs.FindAllStringIndex(text, -1) {
			// A label such as "Source:" ends in what looks like a pair.
			if !standsAlone(text, at[0], len(text)) && at[1]-at[0] > len("00:00:00:00:00:00") {
				at[0] += len("00:")
			}
			s.values.add(serial, text[at[0]:at[1]])
		}
	}
	if strings.Count(text, "-")+strings.Count(text, "_") >= 4 || strings.Count(text, ".") >= 2 {
		for _, id := range hexGroups.FindAllString(text, -1) {
			s.values.add(serial, id)
		}
	}
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return r < 0x80 && !isAlphanumeric(byte(r)) }) {
		// Other numbers with 0x are registers and event codes.
		if strings.HasPrefix(word, "0x5") && len(word) == len("0x5000c500a1b2c3d4") {
			word = word[len("0x"):]
		}
		if len(word) >= shortestHexID && isHex(word) && !isDigits(word) {
			s.values.add(serial, word)
		}
	}
}

func (s *scrubber) collectLabelled(text string) {
	for _, match := range labelled.FindAllStringSubmatch(text, -1) {
		label, sign, value := strings.ToLower(match[1]), match[2], match[3]
		// Without an equals sign or quotes the next word may be the rest of the sentence, as in "Host Power".
		announced := strings.ContainsAny(sign, `="'`) || strings.Contains(sign, ":") && !looksLikeSetting(value)
		if !announced && (len(value) < 6 || !strings.ContainsAny(value, digits+".")) || isPlaceholder(value) {
			continue
		}
		switch label[0] {
		case 'h', 'd':
			s.addValue(host, value)
		case 'u', 'l':
			s.addValue(user, value)
		default:
			s.addValue(serial, value)
		}
	}
}

func (s *scrubber) collectActors(text string) {
	for _, match := range actor.FindAllStringSubmatch(text, -1) {
		if name := match[1] + match[2]; !isPlaceholder(name) {
			s.addValue(user, name)
		}
	}
}

func isInHostName(c byte) bool { return isLetter(c) || isDigit(c) || c == '-' || c == '.' }

// isHostName tells bmc1.lab.example.com from Enclosure.Internal and Base.1.8.Success.
func isHostName(name string) bool {
	last := name[strings.LastIndexByte(name, '.')+1:]
	if name == strings.ToUpper(name) {
		return slices.Contains(topLevelDomains, strings.ToLower(last))
	}
	return slices.Contains(topLevelDomains, last) || longName.MatchString(name) && !slices.Contains(fileTypes, last) ||
		len(last) == 2 && isLower(last[0]) && isLower(last[1]) && !slices.Contains(notCountries, last)
}

// addHost adds a name, and its first label and its domain, which also stand alone.
func (s *scrubber) addHost(name string) {
	if s.addresses.add(name) || isStandardsBody(name) {
		return
	}
	name, _, _ = strings.Cut(name, ":")
	s.values.add(host, name).hasHosts = strings.Contains(name, ".")
	if first, rest, _ := strings.Cut(name, "."); strings.Contains(rest, ".") {
		s.values.add(host, first)
		s.addDomain(rest)
	}
}

func (s *scrubber) addDomain(name string) {
	for ; strings.Contains(name, "."); _, name, _ = strings.Cut(name, ".") {
		s.values.add(domain, name).hasHosts = true
	}
}

// isStandardsBody spares the addresses of Redfish's own schemas.
func isStandardsBody(name string) bool { return name == "redfish.dmtf.org" }

func remoteFiles(text string) [][]int {
	if !strings.Contains(text, ":/") && !strings.Contains(text, "//") && !strings.Contains(text, `\\`) &&
		!strings.Contains(text, "%2") {
		return nil
	}
	return slices.DeleteFunc(remoteFile.FindAllStringIndex(text, -1), func(at []int) bool {
		parsed, err := url.Parse(text[at[0]:at[1]])
		return err == nil && isStandardsBody(parsed.Host)
	})
}

func mailAddresses(text string) [][]int {
	if !strings.Contains(text, "@") && !strings.Contains(text, "%40") {
		return nil
	}
	return slices.DeleteFunc(mailAddress.FindAllStringSubmatchIndex(text, -1), func(at []int) bool {
		return annotation.MatchString(text[at[2]:at[3]])
	})
}

// addLocation adds a URL or a file, and the parts of it that a BMC repeats elsewhere.
func (s *scrubber) addLocation(text string) {
	s.values.add(location, text)
	parsed, err := url.Parse(strings.ReplaceAll(text, `\`, "/"))
	if err != nil {
		return
	}
	if parsed.Host != "" {
		s.addHost(parsed.Hostname())
	}
	if password, given := parsed.User.Password(); given {
		s.values.add(secret, password)
		s.values.add(user, parsed.User.Username())
	}
	if file := path.Base(parsed.Path); imageType.MatchString(file) {
		s.values.add(location, file)
	}
}

var imageType = regexp.MustCompile(`(?i)\.(?:iso|img|efi|bin|exe)$`)

// locationStandIn keeps a URL's scheme and an image's type, which drivers look at.
func (s *scrubber) locationStandIn(text string) string {
	name := s.values.standIn(s.values.add(location, text), text)
	if scheme, _, isURL := strings.Cut(text, "://"); isURL && len(scheme) <= len("https") {
		return scheme + "://files.example/" + name
	}
	return name
}

// shapeEdits is for what is replaced as a whole, however short or common its skeleton.
func (s *scrubber) shapeEdits(text string) (edits []edit) {
	if strings.Contains(text, "-----BEGIN ") {
		for _, at := range pemBlock.FindAllStringIndex(text, -1) {
			edits = append(edits, edit{at[0], at[1], func() string { return "" }})
		}
	}
	for _, at := range remoteFiles(text) {
		edits = append(edits, edit{at[0], at[1], func() string { return s.locationStandIn(text[at[0]:at[1]]) }})
	}
	return edits
}
