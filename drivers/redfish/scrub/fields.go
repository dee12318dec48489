package scrub

import (
	"regexp"
	"slices"
	"strings"
)

// kind is what a field holds.
type kind int

const (
	ordinary kind = iota
	product       // a maker or a model
	version
	choice  // a value that a BIOS setting can have
	message // of a log entry or a task

	secret
	serial // also a MAC address, a WWN or a UUID
	sku    // Dell's service tag; elsewhere often the model
	host
	domain
	user
	location // a URL or a file
	personal // a person, a place, or part of a certificate
)

func (k kind) isPrivate() bool { return k >= secret }

// field is what a field's name says of its value.
type field struct {
	kind kind
	// doubtful means that settings have such names too, as in PasswordStatus and SerialPortAddress.
	doubtful bool
	// whole means that everything inside the value is of the kind.
	whole bool
}

// ending matches a name, given as lower-case words, that ends in one of the whole words or one of the suffixes. It
// allows for a plural, and for a last word that says nothing.
func ending(words string, suffixes ...string) *regexp.Regexp {
	pattern := `(?:` + strings.Join(append(suffixes, ` (?:`+words+`)`), "|") + `)(?:e?s)?(?: (?:string|value|text|data|list)s?)?$`
	return regexp.MustCompile(strings.ReplaceAll(pattern, "_", " ?"))
}

// fieldRules are tried in turn. In a pattern, _ is a break between words that not every vendor makes.
var fieldRules = []struct {
	name *regexp.Regexp
	field
}{
	{ending(`slot_key|hot_key|(?:pci|port|bus|base|slave|io)_address|mask`, `netmask`), field{}},
	{ending(`value_name`), field{kind: choice}},
	{ending(`message`, `msg`), field{kind: message}},
	{ending(`rev|ver|fw|build`, `version|revision|firmware|registry`), field{kind: version}},
	{ending(`product(?:_name)?`, `manufacturer|vendor|model(?:_name)?`), field{kind: product}},
	{ending(`http_header|payload|credential`), field{kind: secret, whole: true}},
	{ending(`pwd|pass|pin|psk|key|salt|hash|latitude|longitude`, `password|passwd|pass_phrase|pass_code|secret|token|`+
		`cookie|(?:community|communities)(?:_name)?|finger_print|thumb_print|authorization|`+
		`(?:private|public|api|ssh|licen[cs]e)key`), field{kind: secret}},
	{ending(`sku(?:_number)?`), field{kind: sku}},
	{ending(`sn|s_n|mac|eui|iqn|nqn|ppin|node_id`, `serial(?:_(?:number|num|no|id))?|(?:service|asset)_tag|ppid|`+
		`service_code|[gud]uid|ww[np]?n|wwid|(?:mac|sas)_addr(?:ess)?|durable_name|identification_number|`+
		`(?:unique|entitlement|engine|asset|machine|client|session)_id(?:entifier)?|(?:scsi|initiator|target)_name`),
		field{kind: serial}},
	{ending(`dn`, `host_name|fqdn|(?:dns|rac|server|common|domain|computer)_name`), field{kind: host}},
	{ending(`login(?:_(?:name|id))?`, `user_(?:name|id)|account_name|originator|principal|creator|request[eo]r|`+
		`(?:created|modified|changed|updated|requested|started|initiated)_by`), field{kind: user}},
	{ending(`image(?:_name|_path)?|share(?:_name|_path)?|boot_file(?:_name)?`), field{kind: location}},
	{ending(`postal_address`, `mailing_address`), field{kind: personal, whole: true}},
	{ending(`contact|issuer|subject|ldap|active_directory|account`),
		field{kind: personal, doubtful: true, whole: true}},
	{ending(`rack(?:_name)?|row|room(?:_name)?|aisle(?:_name)?|building|city|street|data_center(?:_name)?|owner|`+
		`(?:sys|system|physical)_location|(?:admin|contact|owner|company|organi[sz]ation|full)_(?:name|info)`,
		`e_mail(?:_address)?|phone(?:_number)?`), field{kind: personal}},
	{ending(`ur[il]`), field{kind: location, doubtful: true}},
	{ending(`ip|dns|ntp|host|proxy|relay|realm|search|(?:system|chassis|node)_name`,
		`addr(?:ess)?|server|domain|gateway|destination`), field{kind: host, doubtful: true}},
	{ending(`cert|auth`, `certificate|signature`), field{kind: secret, doubtful: true}},
	{ending(`user`), field{kind: user, doubtful: true, whole: true}},
	// These have the telling word anywhere, as in PasswordHashSHA256.
	{regexp.MustCompile(`pass ?word|secret|token|community|private key`), field{kind: secret, doubtful: true}},
	{regexp.MustCompile(`serial ?num|(service|asset) ?tag|uuid|ppid`), field{kind: serial, doubtful: true, whole: true}},
	{regexp.MustCompile(`host ?name|domain ?name`), field{kind: host, doubtful: true}},
	{regexp.MustCompile(`user ?name`), field{kind: user, doubtful: true}},
	{regexp.MustCompile(`version`), field{kind: version}},
}

var (
	// amiSuffix is how AMI's and Supermicro's BIOS number their attributes.
	amiSuffix = regexp.MustCompile(`[_#][0-9A-F]{4}$`)
	// genericKeys say nothing themselves: the object's name, or a Name beside them, says what they hold.
	genericKeys = []string{"Value", "CurrentValue", "DefaultValue", "Current", "Pending", "String", "Text", "Data"}
)

// fieldOf tells what the value under a key holds, given the field that the object itself is in.
func (s *scrubber) fieldOf(outer field, object map[string]any, key string) field {
	if strings.Contains(key, "@odata.") || strings.Contains(key, "@Redfish.") || strings.HasPrefix(key, "#") {
		return field{}
	}
	if slices.Contains(genericKeys, key) {
		for _, label := range []string{"AttributeName", "Name", "Key"} {
			if name, _ := object[label].(string); s.named(name).kind != ordinary {
				return s.named(name)
			}
		}
		return outer
	}
	own := s.named(key)
	if outer.whole && (!own.kind.isPrivate() || own.doubtful) {
		return outer
	}
	// An object such as Passwords holds them under any name, beside settings.
	if own.kind == ordinary && !outer.doubtful && (outer.kind == secret || outer.kind == serial) {
		return field{kind: outer.kind, doubtful: true}
	}
	return own
}

func (s *scrubber) named(name string) field {
	found, done := s.fields[name]
	if done {
		return found
	}
	// Names that differ only in their numbers are many, and share their words.
	words := " " + strings.Join(wordsOf(amiSuffix.ReplaceAllString(name, "")), " ")
	if found, done = s.fields[words]; !done && words != " " {
		// A pattern looks at the last few words, and a BIOS attribute can have twenty.
		const longestEnding = 48
		for _, rule := range fieldRules {
			if rule.name.MatchString(words[max(0, len(words)-longestEnding):]) {
				found = rule.field
				break
			}
		}
	}
	s.fields[name], s.fields[words] = found, found
	return found
}

// wordsOf turns "NIC.1.DNSRacName" into nic, dns, rac and name. A plural stays with its abbreviation, as in UUIDs.
func wordsOf(name string) []string {
	var words []string
	start := 0
	for i := 0; i <= len(name); i++ {
		letter := i < len(name) && isLetter(name[i])
		begins := letter && i > start && isUpper(name[i]) && (!isUpper(name[i-1]) ||
			i+1 < len(name) && isLower(name[i+1]) && name[i+1:] != "s")
		if letter && !begins {
			continue
		}
		if i > start {
			words = append(words, strings.ToLower(name[start:i]))
		}
		if start = i; !letter {
			start++
		}
	}
	return words
}

// placeholders are what a field has in place of a value, as skeletons. They stay, since drivers must cope with them.
var placeholders = []string{
	"", "na", "none", "null", "unknown", "unspecified", "notspecified", "notavailable", "notapplicable", "notset",
	"empty", "default", "defaultstring", "tobefilledbyoem", "0123456789", "03000200040005000006000700080009",
	"enabled", "disabled", "enable", "disable", "auto", "on", "off", "yes", "no", "true", "false",
}

func isPlaceholder(text string) bool {
	bare := skeletonOf(text).text
	return bare == "" && len(text) < 32 && strings.Trim(text, " .:-*_/") == "" ||
		bare != "" && (slices.Contains(placeholders, bare) || strings.Trim(bare, "0") == "" ||
			strings.Trim(bare, "f") == "")
}

var setting = regexp.MustCompile(`^(?:[A-Z][A-Za-z ]*[a-z][A-Za-z ]{0,4}|[A-Z]{1,6}|0x[0-9A-Fa-f]{1,10}|.{1,3}|\d{1,6})$`)

// looksLikeSetting reports whether a text is written as Redfish writes one of a field's fixed values.
func looksLikeSetting(text string) bool { return setting.MatchString(text) }

func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isLetter(c byte) bool { return isUpper(c) || isLower(c) }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }

// isAlphanumeric takes every character beyond ASCII for a letter.
func isAlphanumeric(c byte) bool { return isLetter(c) || isDigit(c) || c >= 0x80 }

const (
	digits    = "0123456789"
	hexDigits = digits + "abcdefABCDEF"
)

func isDigits(text string) bool { return strings.Trim(text, digits) == "" }
func isHex(text string) bool    { return strings.Trim(text, hexDigits) == "" }
func hasDigit(text string) bool { return strings.ContainsAny(text, digits) }

// standsAlone reports whether a part of a text is no part of a longer word.
func standsAlone(text string, from, to int) bool {
	afterEscape := from >= 3 && text[from-3] == '%'
	return (from == 0 || !isAlphanumeric(text[from-1]) || afterEscape) && (to == len(text) || !isAlphanumeric(text[to]))
}
