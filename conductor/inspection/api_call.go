package inspection

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"unironic/db/model"
)

const (
	apiCallAction = "api-call"

	maxCalls       = 50
	maxCallRetries = 10
	maxCallSeconds = 120
)

// Calls returns the requests that Process would ask for, also those before a rule that fails. It changes nothing.
func Calls(in Input) []model.APICall {
	isCall := func(action model.Object) bool { return model.Text(action, "op") == apiCallAction }
	hasCall := func(rule *model.InspectionRule) bool { return slices.ContainsFunc(rule.Actions, isCall) }
	if !slices.ContainsFunc(in.Rules, hasCall) {
		return nil
	}
	in.Node = in.Node.Clone()
	outcome, _ := Process(in) // The error comes again when the report is applied.
	return outcome.Calls
}

// noteAPICall reads the action's arguments, with Ironic's defaults. Its errors repeat none of them.
func noteAPICall(i *inspection, args model.Object) error {
	timeout, timeoutErr := numberIn(args, "timeout", 5, maxCallSeconds)
	retries, retriesErr := numberIn(args, "retries", 3, maxCallRetries)
	backoff, backoffErr := numberIn(args, "backoff_factor", 0.3, maxCallSeconds)
	headers, headersErr := textsIn(args, "headers")
	proxies, proxiesErr := textsIn(args, "proxies")
	switch err := errors.Join(timeoutErr, retriesErr, backoffErr, headersErr, proxiesErr); {
	case err != nil:
		return err
	case timeout == 0:
		return errors.New("timeout must be greater than zero")
	case len(i.Calls) >= maxCalls:
		return fmt.Errorf("an inspection can make %d calls at most", maxCalls)
	}
	i.Calls = append(i.Calls, model.APICall{
		Rule: i.rule.UUID, Sensitive: i.rule.Sensitive, URL: model.Text(args, "url"), Headers: headers, Proxies: proxies,
		Timeout: time.Duration(timeout * float64(time.Second)), Retries: int(retries),
		Backoff: time.Duration(backoff * float64(time.Second)),
	})
	return nil
}

// numberIn reads a number, which may be given as text, and brings it between 0 and most.
func numberIn(args model.Object, name string, usual, most float64) (float64, error) {
	if args[name] == nil {
		return usual, nil
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(pythonText(args[name])), 64)
	if err != nil || math.IsNaN(number) {
		return 0, fmt.Errorf("%s must be a number", name)
	}
	return min(max(number, 0), most), nil
}

func textsIn(args model.Object, name string) (map[string]string, error) {
	members := object(args[name])
	if members == nil && !model.IsEmpty(args[name]) {
		return nil, fmt.Errorf("%s must be an object", name)
	}
	texts := map[string]string{}
	for key, value := range members {
		if value != nil {
			texts[key] = pythonText(value)
		}
	}
	return texts, nil
}
