// Package query reads the language in which people ask for nodes, such as "web- memory_gb<256 vendor=dell". It does no
// I/O. However a query is spelled, it becomes the same terms, which package db turns into SQL.
//
// Terms: a term is a bare word, or a key with an operator. Either may list values, of which one must match. A key's
// matcher turns one value into tests. A spelling is the one form in which an identifier is stored and searched.
package query

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"unironic/db/model"
)

// These bound the work that one query gives the database.
const (
	MaxLength = 16 << 10
	// MaxTerms counts each bare word of a list, since each is looked for in several fields.
	MaxTerms     = 30
	MaxValues    = 200
	MaxValueSize = 255
	MaxWildcards = 8
)

const noAlternatives = "A query has no OR and no brackets. All its terms must match; list alternatives with commas, " +
	"as in state=active,available."

var (
	// keyed matches a key and its operator.
	keyed      = regexp.MustCompile(`^([^\s=!<>~,"']*)\s*(!=|<>|!~|=~|<=|>=|=<|=>|==|=|<|>|~|!\s+=)`)
	termPrefix = regexp.MustCompile(`(?i)^(?:!|not |and |&& )`)
	// operators maps the other ways to write one to ours.
	operators = map[string]string{"<>": "!=", "=~": "~", "=<": "<=", "=>": ">=", "==": "="}
	// typography is what word processors, chats and phones make of plain characters.
	typography = strings.NewReplacer(
		"“", `"`, "”", `"`, "„", `"`, "«", `"`, "»", `"`, "‘", "'", "’", "'", "≠", "!=", "≤", "<=", "≥", ">=",
		"‐", "-", "‑", "-", "–", "-", "−", "-", "\ufeff", "", "\u200b", "",
	)
)

// value is a word as it was typed, without its quotes.
type value struct {
	text   string
	quoted bool
}

type parser struct {
	// rest is what is left to read. Its only white space is single spaces.
	rest          string
	terms, values int
}

func fault(format string, args ...any) error { return model.Refuse(model.Invalid, format, args...) }

// Parse returns the terms that a node must all pass. An error is a refusal that names the fault and the valid keys.
func Parse(text string) ([]model.SearchTerm, error) {
	if len(text) > MaxLength {
		return nil, fault("The query has %d bytes; the most is %d.", len(text), MaxLength)
	}
	p := parser{rest: Plain(text)}
	if !utf8.ValidString(text) || strings.ContainsFunc(p.rest, unicode.IsControl) {
		return nil, fault("The query must be valid UTF-8 without control characters.")
	}
	var terms []model.SearchTerm
	for p.skip(" ,"); p.rest != ""; p.skip(" ,") {
		if p.take("and ") || p.take("&& ") {
			continue
		}
		term, err := p.term()
		switch {
		case err != nil:
			return nil, withValidKeys(err)
		case p.terms > MaxTerms:
			return nil, fault("The query has more than %d terms and bare words. A key takes a longer list: name=a,b.", MaxTerms)
		}
		terms = append(terms, term)
	}
	return terms, nil
}

// Plain gives a text the quotes, dashes and spaces that a query has once it is read.
func Plain(text string) string { return strings.Join(strings.Fields(typography.Replace(text)), " ") }

func (p *parser) skip(chars string) { p.rest = strings.TrimLeft(p.rest, chars) }

// take reads a prefix, in any letter case, if it comes next.
func (p *parser) take(prefix string) bool {
	if len(p.rest) < len(prefix) || Lower(p.rest[:len(prefix)]) != prefix {
		return false
	}
	p.rest = p.rest[len(prefix):]
	return true
}

func (p *parser) term() (model.SearchTerm, error) {
	negated := !strings.HasPrefix(p.rest, "!=") && (p.take("not ") || p.take("-") || p.take("!"))
	p.skip(" ")
	if strings.HasPrefix(p.rest, "(") {
		return model.SearchTerm{}, fault(noAlternatives)
	}
	name, operator, length := p.head()
	if operator == "" {
		return p.bareWords(negated)
	}
	if name == "" {
		return model.SearchTerm{}, fault("%s has no key before it. Write a term as in memory_gb<256.", operator)
	}
	key, found := lookup(name)
	if !found {
		return model.SearchTerm{}, noSuchKey(name)
	}
	p.rest = strings.TrimPrefix(p.rest[length:], " ")
	values, err := p.list(key, key.Name+operator)
	if err != nil {
		return model.SearchTerm{}, err
	}
	if positive, found := strings.CutPrefix(operator, "!"); found {
		operator, negated = positive, !negated
	}
	p.terms++
	tests, err := key.tests(operator, values)
	return model.SearchTerm{Key: key.Name, AnyOf: merged(tests), Negated: negated}, err
}

// head looks for a key and an operator, without reading them. ~ and : also occur in names and addresses, so they count
// only after a key that exists.
func (p *parser) head() (name, operator string, length int) {
	if found := keyed.FindStringSubmatch(p.rest); found != nil {
		name, operator = found[1], strings.ReplaceAll(found[2], " ", "")
		if _, exists := lookup(name); exists || operator != "~" || found[0] != name+"~" || name == "" {
			return name, cmp.Or(operators[operator], operator), len(found[0])
		}
	}
	if name, _, found := strings.Cut(p.rest, ":"); found && !strings.Contains(name, " ") {
		if _, exists := lookup(name); exists {
			return name, "=", len(name) + 1
		}
	}
	return "", "", 0
}

func (p *parser) bareWords(negated bool) (model.SearchTerm, error) {
	values, err := p.list(Key{}, "A negation")
	var tests []model.SearchTest
	for _, word := range values {
		switch lower := Lower(word.text); {
		case word.text == "":
			err = fault(`"" needs a key before it, as in owner="".`)
		case !word.quoted && (lower == "or" || strings.ContainsAny(lower, "|()")):
			err = fault(noAlternatives)
		}
		p.terms++
		tests = append(tests, matchBareWord(Lower(word.text))...)
	}
	return model.SearchTerm{AnyOf: merged(tests), Negated: negated}, err
}

// list reads values with commas between them. A comma before another term only separates the two.
func (p *parser) list(key Key, before string) ([]value, error) {
	if _, operator, _ := p.head(); p.rest == "" || p.rest[0] == ',' || strings.ContainsAny(operator, "=<>") && !p.atValue(key) {
		return nil, fault(`%s has no value after it. To find nodes that have none, write "", as in owner="".`, before)
	}
	var values []value
	for {
		next, err := p.value()
		if err != nil {
			return nil, err
		}
		values = append(values, p.withSecondWord(key, next))
		if p.values++; p.values > MaxValues {
			return nil, fault("The query has more than %d values.", MaxValues)
		}
		if p.skip(" "); !p.take(",") {
			return values, nil
		}
		if p.skip(" ,"); p.rest == "" || !p.atValue(key) || termPrefix.MatchString(p.rest) {
			return values, nil
		}
	}
}

// atValue reports whether what comes next can be one of the key's values, and is not another term.
func (p *parser) atValue(key Key) bool {
	_, operator, length := p.head()
	return operator == "" || key.Name != "" && !strings.ContainsAny(p.rest[:length], "=<>")
}

func (p *parser) value() (value, error) {
	var next value
	if quote := p.rest[:1]; quote == `"` || quote == "'" {
		inside, rest, closed := strings.Cut(p.rest[1:], quote)
		if !closed {
			return next, fault("The quote before %q is not closed.", model.Brief(inside))
		}
		next, p.rest = value{strings.TrimSpace(inside), true}, rest
	} else {
		end := strings.IndexAny(p.rest+" ", ` ,=<>"`)
		next.text, p.rest = p.rest[:end], p.rest[end:]
	}
	switch {
	case p.rest != "" && p.rest[0] != ' ' && p.rest[0] != ',':
		stray, _ := utf8.DecodeRuneInString(p.rest)
		return next, fault("%q cannot follow %q. Put a space between terms, and quotes around a whole value.",
			stray, model.Brief(next.text))
	case len(next.text) > MaxValueSize:
		return next, fault("The value %q has more than %d bytes.", model.Brief(next.text), MaxValueSize)
	case strings.Count(next.text, "*") > MaxWildcards:
		return next, fault("The value %q has more than %d wildcards.", model.Brief(next.text), MaxWildcards)
	}
	return next, nil
}

// withSecondWord reads on where a value plainly goes on, as in "state=clean failed" and "memory_gb<256 GB". A shell
// takes the quotes off those.
func (p *parser) withSecondWord(key Key, first value) value {
	ahead := parser{rest: strings.TrimPrefix(p.rest, " ")}
	if _, operator, _ := ahead.head(); first.quoted || ahead.rest == "" || operator != "" {
		return first
	}
	second, err := ahead.value()
	both := first.text + " " + second.text
	if err != nil || second.quoted || key.units[Lower(second.text)] == 0 && key.choice(both) == "" {
		return first
	}
	p.rest = ahead.rest
	return value{text: both}
}

// merged joins the tests that differ only in their operands, so that the database reads each field once.
func merged(tests []model.SearchTest) []model.SearchTest {
	var result []model.SearchTest
	for _, test := range tests {
		i := slices.IndexFunc(result, func(other model.SearchTest) bool {
			return other.Field == test.Field && other.Comparison == test.Comparison && other.Scale == test.Scale
		})
		switch {
		case i < 0:
			result = append(result, test)
		case test.Comparison == model.MatchesRegexp: // PostgreSQL keeps only a few compiled expressions.
			result[i].Operands[0] += "|" + test.Operands[0]
		default:
			result[i].Operands = append(result[i].Operands, test.Operands...)
		}
	}
	return result
}
