package sshconsole

import (
	"regexp"

	"unironic/drivers"
)

// vendor is how one maker's BMCs offer the console.
type vendor struct {
	// prompts are those of the BMC's shell. There are none where the login leads straight to the console.
	prompts []string
	// commands open the console. Each is tried if the shell does not know the one before.
	commands []string
	// banner matches the lines in which the shell says that the console is open, and bannerEnd the last of them.
	banner, bannerEnd *regexp.Regexp
	escapes           []escape
	// farewells say that the console has closed.
	farewells []string
}

// quitKey is in Dell's banner. It is Ctrl-\ unless iDRAC.SerialRedirection.QuitKey was changed.
var quitKey = regexp.MustCompile(`To end type: *\^([@-_a-z])`)

var (
	dellBanner = regexp.MustCompile(`Connected to Serial Device[^\r\n]*[\r\n]+`)
	escParen   = []escape{{keys: "\x1b("}}
)

var vendors = map[drivers.ConsoleKind]vendor{
	drivers.ConsoleDell: {
		prompts:  []string{"racadm>>", "/admin1->"}, // The second is that of older iDRACs.
		commands: []string{"connect com2", "console com2"},
		banner:   dellBanner, bannerEnd: dellBanner,
		escapes:   []escape{{keys: "\x1c"}},
		farewells: []string{"CLP Session terminated"},
	},
	drivers.ConsoleHPE: {
		prompts:   []string{"</>hpiLO->", "</>hpeiLO->"}, // The second is iLO 7's.
		commands:  []string{"vsp"},
		banner:    regexp.MustCompile(`(?i)(Virtual Serial Port Active|Starting virtual serial port)[^\r\n]*[\r\n]+`),
		bannerEnd: regexp.MustCompile(`(?i)to return to the CLI Session[^\r\n]*[\r\n]+`),
		escapes:   escParen,
	},
	drivers.ConsoleLenovo: {
		prompts:   []string{"system>"},
		commands:  []string{"console 1", "console start"}, // The second is XCC3's.
		escapes:   escParen,
		farewells: []string{"Session on channel 1 is terminated"},
	},
	// obmc-console-client exits on ~. at the start of a line, and the session ends with it.
	drivers.ConsoleOpenBMC: {escapes: []escape{{after: "\r", keys: "~."}}},
}

var (
	// inUse matches the refusals of a BMC whose console, or whose last SSH session, is another client's.
	inUse = regexp.MustCompile(`(?i)\bin use\b|already (active|open|running|started|connected|exists)|` +
		`(another|different|other) (session|user|client)|no more sessions|session limit|` +
		`(too many|max(imum)?( number of)?)[a-z ]{0,24} (sessions|connections)`)
	unknownCommand = regexp.MustCompile(
		`(?i)extraneous|invalid|not recognized|unknown|(command )?not found|syntax error|usage:`)
	controlSequence = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|[ -/]*[0-~])`)
)
