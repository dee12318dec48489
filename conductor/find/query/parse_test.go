package query

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
)

func parse(t *testing.T, text string) []model.SearchTerm {
	t.Helper()
	terms, err := Parse(text)
	require.NoError(t, err, text)
	return terms
}

func TestOtherSpellingsMeanTheSame(t *testing.T) {
	for clean, others := range map[string][]string{
		"memory_gb<256":            {"RAM < 256 GB", "memory-gb<0.25TB", "memory<262144mib", "memory_gb<256.0"},
		"disk_gb>=107":             {"disk ≥ 100GiB", "disk_gb=>.107t"},
		`state="clean failed"`:     {"state=clean failed", "provision_state:CLEAN_FAILED", "state == ‘clean  failed’", "state~ean-f"},
		"power=on":                 {"power=power on", `power_state="Power On"`},
		"maintenance=true":         {"maintenance:yes", "maintenance=1"},
		"owner!=red":               {"-owner=red", "NOT owner = red", "!owner=red", "owner<>red", "owner≠red", "owner ! = red"},
		"owner=red":                {"-owner!=red", "\ufeffowner=red\r\n", "owner=red,", `owner=" red "`},
		"vendor=dell cpus>8 web-1": {"vendor=dell, cpus>8 AND web‑1", "vendor=dell,cpus>8\u00a0&&\tweb-1"},
		"bios=1.8":                 {"bios=v1.8.0", "bios_version=1.08"},
		"mac=52:54:00:0a:bb:01":    {"mac=5254.000A.BB01", "mac:52-54-0-a-bb-1", `mac="52 54 00 0a bb 01"`, "mac=525400-0abb01"},
		"bmc=10.0.0.1":             {"bmc=https://root:x@10.0.0.1/redfish/v1/", "bmc=[::ffff:10.0.0.1]"},
		"name=ns~a,owner~b":        {`name="ns~a", "owner~b"`},
	} {
		for _, other := range others {
			assert.Equal(t, parse(t, clean), parse(t, other), other)
		}
	}
}

func TestABadQueryNamesItsFault(t *testing.T) {
	for text, fault := range map[string]string{
		"vendr=dell":                        "There is no key \"vendr\". Did you mean vendor? The keys are name, uuid, state,",
		"memroy<1":                          "Did you mean memory_gb?",
		"rack=r1":                           `no key "rack". The keys are`,
		"extra.=1":                          `no key "extra."`,
		"foo ~ bar":                         `no key "foo"`,
		"<256":                              "< has no key before it. Write a term as in memory_gb<256. The keys are name, uuid,",
		"owner=":                            "owner= has no value",
		"owner= vendor=dell":                "owner= has no value",
		"cpus>>1":                           "cpus> has no value",
		"memory_gb<lots":                    `memory_gb needs a number such as 256, 512GB or 1.5TB, not "lots". The keys are`,
		"cpus>8GB":                          "cpus needs a number such as 8",
		"memory_gb<1e999":                   "needs a number",
		"memory_gb<1,024":                   "takes one value",
		"cpus~8":                            "~ cannot search",
		"vendor<dell":                       "vendor is text",
		"bmc<2.0":                           "bmc_firmware",
		"bios<1.*":                          "needs a version",
		"state=failed":                      `state is never "failed". It is one of: active, adopt failed,`,
		"maintenance=maybe":                 "maintenance=true or maintenance=false",
		"mac=52:54":                         "write mac~52:54",
		"mac=xyz":                           "not a MAC address",
		"uuid=1be2":                         "not a UUID",
		"bmc=10.0.0.0/24":                   "takes no subnet",
		"since>yesterday":                   "needs a time",
		`model="R740`:                       "is not closed",
		`model="R740"xd`:                    `'x' cannot follow "R740"`,
		"a OR b":                            "has no OR",
		"(cpus>1)":                          "no brackets",
		`""`:                                "needs a key",
		"a\x00":                             "control characters",
		"\xff":                              "UTF-8",
		"*a*b*c*d*e*f*g*h*":                 "more than 8 wildcards",
		strings.Repeat("a", MaxValueSize+1): "more than 255 bytes",
		strings.Repeat("a,", MaxTerms+1):    "more than 30 terms",
		"name=" + strings.Repeat("a,", MaxValues+1): "more than 200 values",
		strings.Repeat(" ", MaxLength+1):            "the most is 16384",
	} {
		_, err := Parse(text)
		assert.ErrorContains(t, err, fault, model.Brief(text))
	}
}

func pick[T any](random *rand.Rand, items ...T) T { return items[random.IntN(len(items))] }

// randomTerm returns a term as it is written with care, and as somebody might type it.
func randomTerm(random *rand.Rand) (clean, typed string) {
	key := pick(random, keys...)
	operators, values := []string{"=", "!="}, []string{"a", "b c", "x%_", "web-*", "ü"}
	switch {
	case key.Values != nil:
		values = key.Values
	case key.Type == Boolean:
		values = []string{"true", "false"}
	case key.Type != Text:
		operators, values = append(operators, "<", "<=", ">", ">="), []string{"1", "2.10", "256"}
	case key.Name == "since":
		values = []string{"2026-03-01", "2026-03-01t14:30z"}
	case slices.Contains([]string{"uuid", "parent_node", MAC, BMC}, key.Name):
		values = []string{"5254000abb01", "b8cef6000a01"}
	}
	space := func() string { return pick(random, "", "", " ", "\t ", "\u00a0") }
	operator, count := pick(random, operators...), 1
	if !orders(operator) {
		count += random.IntN(3)
	}
	var cleanValues, typedValues []string
	for range count {
		value := pick(random, values...)
		quotes := pick(random, `"%s"`, "'%s'", "“%s”", "„%s“", "‘%s’", "%s")
		if strings.Contains(value, " ") && quotes == "%s" && key.Values == nil {
			quotes = `"%s"`
		}
		cleanValues, typedValues = append(cleanValues, `"`+value+`"`), append(typedValues, fmt.Sprintf(quotes, value))
	}
	typed = pick(random, append([]string{key.Name}, key.Aliases...)...) + space() + operator + space() +
		strings.Join(typedValues, space()+","+space())
	return key.Name + operator + strings.Join(cleanValues, ","), strings.Map(func(char rune) rune {
		if char < unicode.MaxASCII && random.IntN(3) == 0 {
			return unicode.ToUpper(char)
		}
		return char
	}, typed)
}

func TestAQueryIsItsTermsHoweverItIsTyped(t *testing.T) {
	random := rand.New(rand.NewPCG(18, 1))
	for range 500 {
		var want []model.SearchTerm
		var typed string
		for range 1 + random.IntN(4) {
			clean, term := randomTerm(random)
			alone := parse(t, clean)
			require.Len(t, alone, 1, clean)
			if random.IntN(4) == 0 {
				term, alone[0].Negated = pick(random, "-", "!", "not ", "NOT\t")+term, !alone[0].Negated
			}
			if typed != "" {
				typed += pick(random, " ", "\r\n", " and ", ", ")
			}
			want, typed = append(want, alone[0]), typed+term
		}
		require.Equal(t, want, parse(t, typed), typed)
	}
}

func TestOrdersAgreeWithTheNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(18, 2))
	numbers := func() []uint64 {
		return []uint64{random.Uint64N(3), random.Uint64N(12), random.Uint64() >> random.IntN(65)}
	}
	for range 2000 {
		a, b := numbers(), numbers()
		want := slices.Compare(a, b)
		assert.Equal(t, want, strings.Compare(VersionOrder(fmt.Sprintf("%d.%02d.%d", a[0], a[1], a[2])),
			VersionOrder(fmt.Sprintf("U30 v%d.%d.%d (02/09/2023)", b[0], b[1], b[2]))), "%v %v", a, b)
		assert.Equal(t, want, strings.Compare(NaturalOrder(fmt.Sprintf("r%d-u%03d-%d", a[0], a[1], a[2])),
			NaturalOrder(fmt.Sprintf("R%d-U%d-%d", b[0], b[1], b[2]))), "%v %v", a, b)
	}
}

func TestTheManualHasEveryKey(t *testing.T) {
	page, err := os.ReadFile("../../../docs/find.md")
	require.NoError(t, err)
	for _, key := range keys {
		for _, name := range append([]string{key.Name}, key.Aliases...) {
			assert.Contains(t, string(page), "`"+name+"`")
		}
	}
}

// FuzzParse wants a refusal, or terms that the database can run.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"memory_gb<256 GB vendor=dell,'h p' bios!=1.8.2", `-web-* not “a b” extra.x~%\`, "[::1]:623 52:54:0:a:b:1 ns~a",
		"state=clean failed,*wait since<=2026-01 mac=52* uuid={1be26c0b}", `bmc=https://a:b@h*/redfish/v1/Systems/(1 owner=""`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		terms, err := Parse(text)
		if err != nil {
			require.True(t, model.Refused(err, model.Invalid))
			require.Less(t, len(err.Error()), 3000)
			return
		}
		require.LessOrEqual(t, len(terms), MaxTerms)
		for _, term := range terms {
			require.NotEmpty(t, term.AnyOf)
			for _, test := range term.AnyOf {
				for _, operand := range test.Operands {
					require.Equal(t, strings.ToValidUTF8(Lower(operand), ""), operand)
					require.NotContains(t, operand, "\x00")
					switch {
					case test.Scale == model.AsNumber:
						require.Regexp(t, decimal, operand)
					case test.Comparison == model.MatchesRegexp:
						regexp.MustCompile(operand)
					case test.Comparison == model.IsLike:
						require.Zero(t, (len(operand)-len(strings.TrimRight(operand, `\`)))%2, "it ends in an escape")
					}
				}
			}
		}
	})
}
