package query

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"unironic/db/model"
	"unironic/internal/boolean"
)

// matcher turns one of a key's values, in lower case, into tests of which one must pass. The operator is =, ~ or one
// that orders.
type matcher func(key Key, operator, text string) ([]model.SearchTest, error)

// shortestPart is the fewest characters of a bare word that may be a part of a serial number or a host. Fewer would
// match by chance.
const shortestPart = 4

var (
	likeEscaper = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)
	quantity    = regexp.MustCompile(`^(\d{1,15}(?:\.\d{1,15})?|\.\d{1,15}) ?([a-z]*)$`)
	decimal     = regexp.MustCompile(`^-?\d+(?:\.\d+)?$`)
	moment      = regexp.MustCompile(`^\d{4}-\d\d(?:-\d\d(?:t\d\d(?::\d\d){0,2}z?)?)?$`)
	subnet      = regexp.MustCompile(`^[\d.]+/\d\d?$`)
	separators  = strings.NewReplacer("_", " ", "-", " ")
)

func (k Key) tests(operator string, values []value) (tests []model.SearchTest, err error) {
	if orders(operator) && len(values) > 1 {
		return nil, fault("%s%s takes one value, without a comma.", k.Name, operator)
	}
	for _, value := range values {
		text := Lower(value.text)
		meansNone := !value.quoted && k.Type != Boolean && slices.Contains([]string{"none", "null", "unknown"}, text)
		switch {
		case text == "" && operator != "=":
			return nil, fault(`%s%s needs a value that is not empty.`, k.Name, operator)
		case text == "*" && operator == "=":
			tests = append(tests, test(k.Field(), model.IsSet))
		case text == "":
			tests = append(tests, test(k.Field(), model.IsUnset))
		case meansNone && operator == "=":
			// It may also be the value itself, as a BIOS setting's None is.
			literal, _ := k.match(k, operator, text)
			tests = append(append(tests, test(k.Field(), model.IsUnset)), literal...)
		default:
			more, err := k.match(k, operator, text)
			if err != nil {
				return nil, err
			}
			tests = append(tests, more...)
		}
	}
	return tests, nil
}

func orders(operator string) bool { return strings.ContainsAny(operator, "<>") }

func test(field model.SearchField, comparison model.Comparison, operands ...string) model.SearchTest {
	return model.SearchTest{Field: field, Comparison: comparison, Operands: operands}
}

func only(field model.SearchField, comparison model.Comparison, operands ...string) []model.SearchTest {
	return []model.SearchTest{test(field, comparison, operands...)}
}

func scaled(key Key, operator string, scale model.Scale, operand string) []model.SearchTest {
	tests := only(key.Field(), model.Comparison(operator), operand)
	tests[0].Scale = scale
	return tests
}

// like is the pattern for a text in which * is the only wildcard.
func like(text string) string { return strings.ReplaceAll(likeEscaper.Replace(text), "*", "%") }

// globExpression is the regular expression for a text whose wildcards stand for anyText.
func globExpression(text, anyText string) string {
	return strings.ReplaceAll(regexp.QuoteMeta(text), `\*`, anyText)
}

// item tests for a whole item of a spelt field. A wildcard does not reach into the next one.
func item(field model.SearchField, text string) model.SearchTest {
	if strings.Contains(text, "*") {
		return test(field, model.MatchesRegexp, " "+globExpression(text, "[^ ]*")+" ")
	}
	return test(field, model.IsLike, "% "+like(text)+" %")
}

func part(field model.SearchField, text string) model.SearchTest {
	return test(field, model.IsLike, "%"+like(text)+"%")
}

func matchText(key Key, operator, text string) ([]model.SearchTest, error) {
	switch {
	case orders(operator):
		return nil, fault("%s is text, which %s cannot compare (%s). Use =, != or ~.", key.Name, operator, key.Help)
	case operator == "~":
		return []model.SearchTest{part(key.Field(), text)}, nil
	case strings.Contains(text, "*"):
		return only(key.Field(), model.IsLike, like(text)), nil
	default:
		return only(key.Field(), model.IsEqual, text), nil
	}
}

// matchPhrase finds whole words, so that dell is "Dell Inc." but r740 is not "R740xd".
func matchPhrase(key Key, operator, text string) ([]model.SearchTest, error) {
	if operator != "=" {
		return matchText(key, operator, text)
	}
	words := globExpression(strings.Join(strings.Fields(separators.Replace(text)), " "), ".*")
	if words == "" {
		return matchText(key, operator, text)
	}
	// Processors have names such as "Intel(R) Xeon(R) Gold".
	words = strings.ReplaceAll(words, " ", `(?:\(r\)|\(tm\))?[^0-9a-z]+`)
	return only(key.Field(), model.MatchesRegexp, "(?:^|[^0-9a-z])"+words+"(?:$|[^0-9a-z])"), nil
}

// choice returns the one of the key's values that a text spells, or "".
func (k Key) choice(text string) string {
	text = separators.Replace(Lower(text))
	for _, choice := range k.Values {
		if spelt := separators.Replace(choice); spelt == text || spelt == k.Name+" "+text {
			return choice
		}
	}
	return ""
}

func matchChoice(key Key, operator, text string) ([]model.SearchTest, error) {
	if orders(operator) {
		return matchText(key, operator, text)
	}
	if choice := key.choice(text); choice != "" && operator == "=" {
		return only(key.Field(), model.IsEqual, choice), nil
	}
	expression := globExpression(separators.Replace(text), ".*")
	if operator == "=" {
		expression = "^" + expression + "$"
	}
	pattern := regexp.MustCompile(expression)
	chosen := slices.DeleteFunc(slices.Clone(key.Values), func(choice string) bool {
		return !pattern.MatchString(separators.Replace(choice))
	})
	if len(chosen) == 0 {
		return nil, fault("%s is never %q. It is one of: %s. To match a part, write %s~PART.",
			key.Name, text, strings.Join(key.Values, ", "), key.Name)
	}
	return only(key.Field(), model.IsEqual, chosen...), nil
}

func matchBoolean(key Key, operator, text string) ([]model.SearchTest, error) {
	flag, ok := boolean.Parse(text)
	if !ok || operator != "=" {
		return nil, fault("Write %[1]s=true or %[1]s=false, not %[1]s%s%s.", key.Name, operator, text)
	}
	return only(key.Field(), model.IsEqual, strconv.FormatBool(flag)), nil
}

func matchNumber(key Key, operator, text string) ([]model.SearchTest, error) {
	found := quantity.FindStringSubmatch(text)
	switch {
	case operator == "~":
		return nil, fault("%s is a number, which ~ cannot search. Use =, !=, <, <=, > or >=.", key.Name)
	case found == nil || found[2] != "" && key.units[found[2]] == 0:
		example := "8"
		if key.units != nil {
			example = "256, 512GB or 1.5TB"
		}
		return nil, fault("%s needs a number such as %s, not %q.", key.Name, example, text)
	}
	number, _ := strconv.ParseFloat(found[1], 64) // The expression has checked it.
	if factor := key.units[found[2]]; factor != 0 {
		number = Rounded(key.Name, number*factor)
	}
	return scaled(key, operator, model.AsNumber, strconv.FormatFloat(number, 'f', -1, 64)), nil
}

// Rounded gives a size the precision with which its key is stored.
func Rounded(key string, size float64) float64 {
	if key == DiskGB && size >= 1 {
		return math.Round(size)
	}
	return math.Round(size*100) / 100
}

func matchVersion(key Key, operator, text string) ([]model.SearchTest, error) {
	switch wildcard := strings.Contains(text, "*"); {
	case orders(operator) && (wildcard || VersionOrder(text) == ""):
		return nil, fault("%s%s needs a version such as 2.10, not %q.", key.Name, operator, text)
	case orders(operator), operator == "=" && bareVersion.MatchString(text):
		return scaled(key, operator, model.AsOrder, VersionOrder(text)), nil
	case operator == "=":
		// Whole words, so that u30 and 2.* both find "U30 v2.76 (02/09/2023)".
		return only(key.Field(), model.MatchesRegexp, "(?:^| )v?"+globExpression(text, ".*")+"(?:$| )"), nil
	default:
		return matchText(key, operator, text)
	}
}

// matchFreeForm orders numbers as numbers, and other values as text, which suits dates.
func matchFreeForm(key Key, operator, text string) ([]model.SearchTest, error) {
	switch {
	case !orders(operator):
		return matchText(key, operator, text)
	case decimal.MatchString(text):
		return scaled(key, operator, model.AsNumber, text), nil
	default:
		return scaled(key, operator, model.AsText, text), nil
	}
}

// matchTime takes a day or an hour as all of it, so that since<=DAY includes that day.
func matchTime(key Key, operator, text string) ([]model.SearchTest, error) {
	if text = strings.ReplaceAll(text, " ", "t"); !moment.MatchString(text) {
		return nil, fault("%s needs a time in UTC such as 2026-03-01 or 2026-03-01T14:30, not %q.", key.Name, text)
	}
	const afterEveryTime = "~"
	switch text = strings.TrimSuffix(text, "z"); operator {
	case "<", ">=":
		return scaled(key, operator, model.AsText, text), nil
	case ">", "<=":
		return scaled(key, operator, model.AsText, text+afterEveryTime), nil
	default:
		return only(key.Field(), model.IsLike, text+"%"), nil
	}
}

func matchUUID(key Key, operator, text string) ([]model.SearchTest, error) {
	if operator != "=" || strings.Contains(text, "*") {
		return matchText(key, operator, text)
	}
	digits := SpellUUID(text)
	if digits == "" {
		return nil, fault("%q is not a UUID, or the first 8 digits of one.", text)
	}
	whole := len(digits) == uuidDigits
	for _, at := range []int{20, 16, 12, 8} {
		if len(digits) > at {
			digits = digits[:at] + "-" + digits[at:]
		}
	}
	if whole {
		return only(key.Field(), model.IsEqual, digits), nil
	}
	return only(key.Field(), model.IsLike, digits+"%"), nil
}

func matchMAC(key Key, operator, text string) ([]model.SearchTest, error) {
	if orders(operator) {
		return matchText(key, operator, text)
	}
	digits := SpellMAC(text)
	if len(digits) < macDigits {
		digits = withoutPunctuation.Replace(text)
	}
	switch {
	case digits == "" || strings.Trim(digits, hexDigits+"*") != "":
		return nil, fault("%q is not a MAC address.", text)
	case operator == "~":
		return []model.SearchTest{part(model.SpeltMACs, digits)}, nil
	case len(digits) < macDigits && !strings.Contains(digits, "*"):
		return nil, fault("%q is not a whole MAC address. To match a part, write mac~%s.", text, text)
	default:
		return []model.SearchTest{item(model.SpeltMACs, digits)}, nil
	}
}

func matchSerial(field model.SearchField) matcher {
	return func(key Key, operator, text string) ([]model.SearchTest, error) {
		switch spelt := SpellSerial(text); {
		case orders(operator) || spelt == "":
			return matchText(key, operator, text)
		case operator == "~":
			return []model.SearchTest{part(field, spelt)}, nil
		default:
			return []model.SearchTest{item(field, spelt)}, nil
		}
	}
}

func matchAddress(key Key, operator, text string) ([]model.SearchTest, error) {
	switch address := ReadAddress(text); {
	case operator != "=":
		return matchText(key, operator, text)
	case subnet.MatchString(text):
		return nil, fault("%s takes no subnet. Use a wildcard, as in %[1]s=10.0.1.*.", key.Name)
	case address.Host == "":
		return nil, fault("%q is not a BMC's address.", text)
	default:
		return address.tests(), nil
	}
}

// matchBareWord looks for a word wherever its shape allows.
func matchBareWord(word string) []model.SearchTest {
	address, serial, mac := ReadAddress(word), SpellSerial(word), SpellMAC(word)
	if strings.Contains(word, "*") {
		tests := []model.SearchTest{test(model.SpeltName, model.IsLike, like(word)), item(model.SpeltHosts, word)}
		if mac = SpellMAC(strings.Trim(word, "*")); mac != "" {
			tests = append(tests, item(model.SpeltMACs, withoutPunctuation.Replace(word)))
		}
		if len(strings.ReplaceAll(word, "*", "")) >= shortestPart {
			tests = append(tests, item(model.SpeltSerials, word), item(model.SpeltDiskSerials, word))
		}
		return tests
	}
	tests := []model.SearchTest{part(model.SpeltName, word)}
	if digits := SpellUUID(word); digits != "" {
		tests = append(tests, part(model.SpeltUUIDs, digits))
	}
	if mac != "" {
		tests = append(tests, part(model.SpeltMACs, mac))
	}
	if word == address.Host && !address.isIP() && len(word) >= shortestPart {
		tests = append(tests, part(model.SpeltHosts, word))
	} else if address.Host != "" {
		tests = append(tests, address.tests()...)
	}
	for _, field := range []model.SearchField{model.SpeltSerials, model.SpeltDiskSerials} {
		if serial != "" && !address.isIP() {
			tests = append(tests, item(field, serial))
		}
		if len(word) >= shortestPart && !strings.Contains(word, " ") {
			tests = append(tests, part(field, word))
		}
	}
	return tests
}
