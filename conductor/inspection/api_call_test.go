package inspection_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/inspection"
	"unironic/db/model"
)

func TestCallsSeeEarlierActionsAndOutlastAFailure(t *testing.T) {
	t.Parallel()
	in := withRules(t, rule(t, ``, `{"op": "set-attribute", "args": ["/extra/rack", "7"]},
		{"op": "api-call", "args": ["http://h/{node.extra[rack]}/{node.driver_info[ipmi_password]}"]},
		{"op": "api-call", "args": {"url": "http://h", "headers": {"A": "{item}"}, "timeout": "0.5", "retries": 99},
			"loop": ["x"]},
		{"op": "fail", "args": ["no"]}, {"op": "api-call", "args": ["http://never"]}`))
	none, backoff := map[string]string{}, 300*time.Millisecond
	assert.Equal(t, []model.APICall{
		{Rule: "r1", URL: "http://h/7/******", Headers: none, Proxies: none, Timeout: 5 * time.Second, Retries: 3, Backoff: backoff},
		{Rule: "r1", URL: "http://h", Headers: map[string]string{"A": "x"}, Proxies: none, Timeout: time.Second / 2, Retries: 10, Backoff: backoff},
	}, inspection.Calls(in))
	assert.NotContains(t, in.Node.Extra, "rack")
}

func TestBadArgumentsOfACallFailTheInspection(t *testing.T) {
	t.Parallel()
	for rest, want := range map[string]string{
		`"timeout": 0}`:      "greater than zero",
		`"retries": "many"}`: "retries must be a number",
		`"headers": ["a"]}`:  "headers must be an object",
		`"retries": 0}, "loop": [1` + strings.Repeat(",1", 50) + `]`: "50 calls at most",
	} {
		bad := rule(t, ``, `{"op": "api-call", "args": {"url": "http://h", `+rest+`}`)
		require.NoError(t, inspection.ValidateRule(bad), "Ironic stores such a rule")
		_, err := inspection.Process(withRules(t, bad))
		assert.ErrorContains(t, err, want)
	}
}
