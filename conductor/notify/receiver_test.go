package notify

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
)

func TestABadURLIsRefusedAndNotQuoted(t *testing.T) {
	t.Parallel()
	for address, complaint := range map[string]string{
		"chat.example.com" + secretPath:               "must start with https://",
		"ftp://chat.example.com" + secretPath:         "must start with https://",
		"https://" + secretPath:                       "names no host",
		"https://chat.example.com" + secretPath + "%": "not a valid URL",
	} {
		_, err := NewReceiver(address, "")
		require.ErrorContains(t, err, complaint)
		assert.NotContains(t, err.Error(), "k3Jd8")
	}
	receiver, err := NewReceiver(" HTTPS://chat.example.com"+secretPath+"\r\n", "")
	require.NoError(t, err)
	assert.Equal(t, "https://chat.example.com"+secretPath, receiver.url.String())
}

func TestAFailedPostNamesItsCauseAndOnlyTheHost(t *testing.T) {
	t.Parallel()
	for complaint, answer := range map[string]http.HandlerFunc{
		"gave no answer within": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"EOF":                   func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"answered 404": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, "no hook k3Jd8sPq0WvXyZ or k3Jd8-query for "+r.Header.Get("Authorization"), http.StatusNotFound)
		},
		"answered 503": func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusServiceUnavailable)
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, strings.Repeat("endless ", 1000))
			}
		},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			answer(w, r)
		}))
		receiver, err := NewReceiver("http://ann:k3Jd8-login@"+server.Listener.Addr().String()+secretPath+"?v=k3Jd8-query", "")
		require.NoError(t, err)
		if strings.HasPrefix(complaint, "gave no") {
			receiver.client.Timeout = 10 * time.Millisecond
		}
		_, err = receiver.post(t.Context(), &model.Message{ID: "msg_1", Body: "{}"}, nil)
		require.ErrorContains(t, err, complaint)
		assert.ErrorContains(t, err, receiver.Host())
		assert.NotRegexp(t, "k3Jd8|YW5u", err.Error())
		assert.Less(t, len(err.Error()), 300)
		server.Close()
	}
}

func TestRetryAfterMayBeADate(t *testing.T) {
	t.Parallel()
	asked := func(value string) time.Duration { return pauseAskedIn(http.Header{"Retry-After": {value}}) }
	assert.InDelta(t, time.Hour, asked(time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)), float64(time.Minute))
	assert.Zero(t, asked("-5"))
	assert.Zero(t, asked("soon"))
}

func TestEachSecretOfAFileSigns(t *testing.T) {
	t.Parallel()
	const phrase = "a phrase that a person chose"
	made := NewSecret()
	secrets, err := ParseSecrets("\ufeff" + made + " \r\n\r\n" + phrase + "\r\n")
	require.NoError(t, err)
	header, message := http.Header{}, &model.Message{ID: "msg_1", Body: `{"text":"ü"}`}
	sign(header, message, secrets, time.Now())

	ofMade, err := standard.NewWebhook(made)
	require.NoError(t, err)
	ofPhrase, err := standard.NewWebhookRaw([]byte(phrase))
	require.NoError(t, err)
	for _, verifier := range []*standard.Webhook{ofMade, ofPhrase} {
		assert.NoError(t, verifier.Verify([]byte(message.Body), header))
		assert.Error(t, verifier.Verify([]byte(`{"text":"u"}`), header))
	}

	for complaint, text := range map[string]string{"empty": " \n", "line 2": "\nwhsec_!", "5 lines": "a\nb\nc\nd\ne"} {
		_, err := ParseSecrets(text)
		assert.ErrorContains(t, err, complaint)
	}
}
