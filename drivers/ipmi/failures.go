package ipmi

import (
	"errors"
	"fmt"

	"github.com/bougou/go-ipmi/pkg/types"

	"unironic/drivers"
)

const (
	// codeDuplicate answers a copy of a request that is still being worked on.
	codeDuplicate types.CompletionCode = 0xcf
	// codeInProgress refuses to begin a change of parameters while another is open.
	codeInProgress types.CompletionCode = 0x81

	checkLogin = "check driver_info " + keyUsername + ", " + keyPassword + " and " + keyPrivilege
)

// refusal is an answer with a completion code other than success.
type refusal struct {
	command types.Command
	code    types.CompletionCode
}

func (r refusal) Error() string {
	return fmt.Sprintf("completion code 0x%02x (%s)", byte(r.code), types.StrCC(r.command, byte(r.code)))
}

// completionCode returns the code with which the command's own controller refused it, or zero.
func completionCode(err error) types.CompletionCode {
	refused, _ := errors.AsType[refusal](err)
	return refused.code
}

// declined reports whether the controller refused a command, and a retry would not help. That includes the unspecified
// error, which is pyghmi's answer to every failure.
func declined(err error) bool {
	code := completionCode(err)
	return code == types.CodeUnspecifiedError || (code != types.CodeOK && !drivers.Retryable(err))
}

// kindOf sorts the completion codes of the IPMI specification's table 5-2. It is nil for a code that is final.
func kindOf(code types.CompletionCode) error {
	switch code {
	case 0xc0, 0xc4, 0xd0, 0xd1, 0xd2, 0xd5: // busy, out of space, updating, initialising, not in this state
		return drivers.ErrBusy
	case 0xc3, 0xce, 0xd3, 0xff: // timeout, no response, destination unavailable, unspecified
		return drivers.ErrUnreachable
	case 0xc1, 0xc9, 0xcc, 0xd6: // no such command, value or function
		return drivers.ErrUnsupported
	default:
		return nil
	}
}

func commandFailure(command types.Command, code types.CompletionCode) error {
	kind, refused := kindOf(code), refusal{command, code}
	if code == types.CodeParameterNotSupported && command.NetFn == types.NetFnChassisRequest {
		kind = drivers.ErrUnsupported
	}
	switch {
	case kind != nil:
		return fmt.Errorf("%w: %w", kind, refused)
	case code == types.CodeInsufficientPrivilege:
		return fmt.Errorf("%w; check driver_info %s", refused, keyPrivilege)
	default:
		return refused
	}
}

// bridgeFailure does not wrap a refusal, so callers cannot mistake the bridge's completion code for the machine's.
func bridgeFailure(code types.CompletionCode) error {
	words := fmt.Sprintf("the bridge answered %v; check driver_info %s and its channels and addresses",
		refusal{types.CommandSendMessage, code}, keyBridging)
	switch kind := kindOf(code); {
	case code >= 0x80 && code <= 0x83: // The bus failed, or nobody listens there, as while a blade is pulled.
		return fmt.Errorf("%w: %s", drivers.ErrUnreachable, words)
	case drivers.Retryable(kind):
		return fmt.Errorf("%w: %s", kind, words)
	default:
		return errors.New(words)
	}
}

// loginFailure turns a refused command of the login into ErrCredentials, where the code points to them.
func loginFailure(err error) error {
	if code := completionCode(err); code == types.CodeInsufficientPrivilege || (code >= 0x80 && code < 0xc0) {
		return fmt.Errorf("%w: %w; %s", drivers.ErrCredentials, err, checkLogin)
	}
	return err
}

// statusFailure returns the error for the status code of a step of an IPMI 2.0 login.
func statusFailure(code types.RmcpStatusCode, suites []types.CipherSuiteID) error {
	status := types.NewRmcpStatusError(code)
	switch code {
	case types.RmcpStatusCodeNoResToCreateSess, types.RmcpStatusCodeNoResToCreateSessAtRole:
		return fmt.Errorf("%w: %w", drivers.ErrBusy, status)
	case types.RmcpStatusCodeInvalidSessionID, types.RmcpStatusCodeInactiveSessionID: // The BMC has lost the login.
		return fmt.Errorf("%w: %w", drivers.ErrUnreachable, status)
	case types.RmcpStatusCodeUnauthorizedName, types.RmcpStatusCodeInvalidNameLength,
		types.RmcpStatusCodeUnauthorizedRoleOfPriLevel, types.RmcpStatusCodeInvalidIntegrityCheckValue:
		return fmt.Errorf("%w: %w; %s", drivers.ErrCredentials, status, checkLogin)
	default: // A wrong suite may show as "invalid role".
		return fmt.Errorf("%w, with cipher suites %v; check driver_info %s and %s", status, suites, keySuite,
			keyPrivilege)
	}
}

func (c Config) wrongPassword(sign string) error {
	if c.passwordCut {
		sign += fmt.Sprintf(" (IPMI takes only the first %d bytes of ours)", maxPassword)
	}
	return fmt.Errorf("%w: %s; %s", drivers.ErrCredentials, sign, checkLogin)
}
