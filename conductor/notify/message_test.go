package notify

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/explain"
	"unironic/db/model"
)

var (
	chatTricks = []string{
		"@channel", "@here", "<!channel>", "<@U024BE7LH>", "<https://evil.example|login>", "&lt;!here&gt;", "`", "```",
		"[login](/x)", "![](//x)", "https://evil.example", "www.evil.example", "ann@example.com", ":tada:", ":+1:", "*", "_",
		"~town-square", "#tag", "\n", "\r\n# ", "\\", "\x00", "\x1b[2J", "\xff", "\u202e", "\u2028", " ", "ü", "word", ".", "@",
	}
	inlineCode = regexp.MustCompile("`[^`\n]+`")
	// activeInCode is what a chat acts on even inside inline code, or where the backticks are dropped.
	activeInCode = regexp.MustCompile(`[<>&\x00-\x09\x0b-\x1f\x{202e}\x{2028}]|@\w|://|\.[a-z]{2}|\]\(|:tada:|:\+1:`)
)

func trickyWords(random *rand.Rand, most int) string {
	var words strings.Builder
	for range 1 + random.IntN(most) {
		words.WriteString(chatTricks[random.IntN(len(chatTricks))])
	}
	return words.String()
}

func composed(t *testing.T, notices []model.Notice) (b body) {
	message, err := compose(notices, "")
	require.NoError(t, err)
	require.Less(t, len(message.Body), 100000)
	require.NoError(t, json.Unmarshal([]byte(message.Body), &b))
	require.LessOrEqual(t, utf8.RuneCountInString(b.Text), 4000)
	return b
}

func TestOthersWordsStayTextAndWithinTheChatsLimits(t *testing.T) {
	t.Parallel()
	random, groups := rand.New(rand.NewPCG(1, 2)), explain.Groups()
	for round := range 40 {
		words := func() string { return trickyWords(random, []int{3, 60}[round%2]) }
		var notices []model.Notice
		for i := range []int{1, nodesDetailed, 0, 1, 80}[round%5] {
			notices = append(notices, model.Notice{Node: &model.NodeNotice{
				NodeName: model.NodeName{UUID: fmt.Sprint(i), Name: words()},
				Problem:  groups[random.IntN(len(groups))].Problem, Detail: words(),
			}})
		}
		notices = append(notices, model.Notice{Rollout: &model.RolloutNotice{
			Runbook: words(), Query: words(), Reason: words(), StartedBy: words(),
		}})
		text := composed(t, choose(notices)).Text
		assert.NotRegexp(t, activeInCode, text)
		assert.NotRegexp(t, "[`*~#\\\\\\[ü]|word\\w*word|tada|evil", inlineCode.ReplaceAllString(text, ""), text)
	}
}

func TestOrdinaryWordsAreShownAsTheyAre(t *testing.T) {
	t.Parallel()
	for _, words := range []string{"r1-07", "ns~worker_0", "52:54:00:ab:cd:ef at 10.0.0.7:623", "BIOS 1.8.2. Größe"} {
		assert.Equal(t, "`"+words+"`", literal(words, maxDetailLength))
	}
}

func TestALargeStormIsSplitIntoBodiesThatAChatTakes(t *testing.T) {
	t.Parallel()
	var waiting []model.Notice
	for i := range noticesRead {
		waiting = append(waiting, model.Notice{Node: &model.NodeNotice{
			NodeName: model.NodeName{UUID: fmt.Sprintf("%036d", i), Name: fmt.Sprint("node-", i)}, State: model.Active,
			Problem: "power_failure", Detail: strings.Repeat("no answer ", 50),
		}})
	}
	nodes := composed(t, choose(waiting)).Data.Nodes
	assert.Greater(t, len(nodes), 200)
	assert.Less(t, len(nodes), noticesRead)
	assert.NotEmpty(t, nodes[detailsKept-1].Detail)
	assert.Empty(t, nodes[detailsKept].Detail)
}

func TestNoNoticeOvertakesOneOfItsNodeOrOfARollout(t *testing.T) {
	t.Parallel()
	of := func(name string, problem model.Problem) model.Notice {
		return model.Notice{Node: &model.NodeNotice{NodeName: model.NodeName{UUID: name, Name: name}, Problem: problem}}
	}
	chosen := choose([]model.Notice{
		of("a", "held"), of("b", ""), of("c", "of_a_newer_release"), of("b", "held"), of("a", "timeout"),
		{Rollout: &paused}, of("d", "held"),
	})
	told := composed(t, chosen)
	assert.Equal(t, []string{"node.needs_attention a c"}, summaries([]body{told}))
	assert.Contains(t, told.Text, "• `c`: `of_a_newer_release`.")
}
