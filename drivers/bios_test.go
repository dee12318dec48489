package drivers

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestComparingBIOSValues(t *testing.T) {
	t.Parallel()
	state := BIOSState{
		Current:   BIOSValues{"Quiet": "True", "Delay": "7", "Tag": "7", "Turbo": "On", "Fans": "Low"},
		Pending:   BIOSValues{"Turbo": "Off", "Fans": "High"},
		Text:      []string{"Tag", "Turbo", "Fans"},
		WriteOnly: []string{"Password"},
	}
	want := BIOSValues{
		"Quiet": "true", "Delay": " 007", "Tag": "007", "Turbo": "Off", "Fans": "Low", "Password": "x", "Unknown": "",
	}
	require.Equal(t, []string{"Tag", "Turbo", "Unknown"}, state.Unapplied(want))
	require.Equal(t, []string{"Fans", "Tag", "Unknown"}, state.Unstaged(want))
}
