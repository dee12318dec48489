package ipmi

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bougou/go-ipmi/pkg/crypto"
	"github.com/bougou/go-ipmi/pkg/types"

	"unironic/drivers"
)

const (
	randomSize     = 16
	lookUpByName   = 0x10
	openAnswerSize = 36
	// rakpHeaderSize covers the tag, the status, two reserved bytes and a session id.
	rakpHeaderSize = 8
)

// logInLANPlus opens an IPMI 2.0 session with the first cipher suite that the BMC takes. It does not ask which
// those are, because some BMCs never answer that question.
func (s *session) logInLANPlus(ctx context.Context) error {
	var failure error
	suites := slices.Clone(s.config.suites)
	for i := 0; i < len(suites); i++ {
		var limit time.Duration
		if i < len(s.config.suites)-1 {
			limit = 2 * s.link.interval // Some BMCs ignore a suite that they do not know.
		}
		frames := &lanplus{consoleID: randomID()}
		err := s.openSession(ctx, frames, algorithmsOf(suites[i]), limit)
		switch {
		case err == nil:
			err = s.exchangeKeys(ctx, frames)
			// Some BMCs open a session with any suite, and refuse it a step later.
			if err == nil || s.id != nil || errors.Is(err, drivers.ErrCredentials) || errors.Is(err, errNoAnswer) {
				return err
			}
		case errors.Is(err, errNoAnswer) && limit > 0:
			suites = append(suites, suites[i]) // The BMC may only be slow, so the suite gets its full time later.
		case errors.Is(err, errNoAnswer):
			return err
		}
		s.abandoned = append(s.abandoned, frames.consoleID)
		// If one suite may work later, another's refusal is not final.
		if !errors.Is(failure, drivers.ErrBusy) {
			failure = err
		}
	}
	return failure
}

func (s *session) openSession(ctx context.Context, frames *lanplus, want algorithms, limit time.Duration) error {
	privilege := s.config.privilege
	if privilege == types.PrivilegeLevelAdministrator {
		privilege = types.PrivilegeLevelUnspecified // The highest that the suite allows, as ipmitool asks.
	}
	got, err := s.loginStep(ctx, types.PayloadTypeRmcpOpenSessionRequest, limit, slices.Concat(
		[]byte{0, byte(privilege), 0, 0}, uint32Bytes(frames.consoleID),
		[]byte{0, 0, 0, 8, byte(want.auth), 0, 0, 0},
		[]byte{1, 0, 0, 8, byte(want.integrity), 0, 0, 0},
		[]byte{2, 0, 0, 8, byte(want.crypt), 0, 0, 0},
	))
	if err != nil {
		return fmt.Errorf("open a session: %w", err)
	}
	if len(got) >= openAnswerSize {
		// pyghmi answers with suite 3, whichever was asked for.
		frames.algorithms = algorithms{types.AuthAlg(got[16]), types.IntegrityAlg(got[24]), types.CryptAlg(got[32])}
		frames.bmcID = binary.LittleEndian.Uint32(got[8:])
		chosen := func(id types.CipherSuiteID) bool { return algorithmsOf(id) == frames.algorithms }
		if slices.ContainsFunc(s.config.suites, chosen) {
			return nil
		}
	}
	return fmt.Errorf("the BMC opens no session with cipher suites %v; check driver_info %s", s.config.suites, keySuite)
}

// exchangeKeys proves that both sides have the password and the Kg key, and makes the session active.
func (s *session) exchangeKeys(ctx context.Context, frames *lanplus) error {
	name, role, auth := s.config.username, byte(s.config.privilege)|lookUpByName, frames.auth
	header, ours := append([]byte{0, 0, 0, 0}, uint32Bytes(frames.bmcID)...), crypto.RandomBytes(randomSize)
	got, err := s.loginStep(ctx, types.PayloadTypeRAKPMessage1, 0,
		slices.Concat(header, ours, []byte{role, 0, 0, byte(len(name))}, []byte(name)))
	if errors.Is(err, errNoAnswer) {
		return fmt.Errorf("%w; some BMCs ignore an unknown user, so check driver_info %s", err, keyUsername)
	} else if err != nil {
		return err
	}
	if len(got) < rakpHeaderSize+2*randomSize+crypto.RAKP2AuthCodeLen(auth) {
		return fmt.Errorf("%w: RAKP message 2 is cut off", drivers.ErrUnreachable)
	}
	got = got[rakpHeaderSize:]
	theirs, guid, proof := got[:randomSize], got[randomSize:2*randomSize], got[2*randomSize:]

	password := crypto.PadPassword20([]byte(s.config.password))
	key := password
	if s.config.kg != nil {
		key = s.config.kg
	}
	sessionKey, integrityKey, cryptKey, errKeys := crypto.DeriveSessionKeys(auth, ours, theirs, role, name, key)
	code2, err2 := crypto.RAKP2AuthCode(auth, frames.consoleID, frames.bmcID, ours, theirs, guid, role, name, password)
	code3, err3 := crypto.RAKP3AuthCode(auth, theirs, frames.consoleID, role, name, password)
	code4, err4 := crypto.RAKP4ICV(auth, ours, frames.bmcID, guid, sessionKey)
	if err := errors.Join(errKeys, err2, err3, err4); err != nil {
		return fmt.Errorf("derive the session's keys: %w", err)
	}
	if !crypto.Equal(code2, proof[:len(code2)]) {
		header[1] = byte(types.RmcpStatusCodeInvalidIntegrityCheckValue)
		if giveUp, err := new(lanplus).sealPayload(types.PayloadTypeRAKPMessage3, header); err == nil {
			_, _ = s.link.Write(giveUp) // It frees the slot, which otherwise expires.
		}
		return s.config.wrongPassword("the BMC has another password")
	}

	// From here on the BMC may hold the session, even if its answer is lost.
	frames.integrityKey, frames.cryptKey = integrityKey, cryptKey
	s.frames, s.id = frames, uint32Bytes(frames.bmcID)
	got, err = s.loginStep(ctx, types.PayloadTypeRAKPMessage3, 0, append(header, code3...))
	if err != nil {
		return err
	}
	if len(got) < rakpHeaderSize+len(code4) {
		return fmt.Errorf("%w: RAKP message 4 is cut off", drivers.ErrUnreachable)
	}
	if !crypto.Equal(code4, got[rakpHeaderSize:][:len(code4)]) {
		return fmt.Errorf("%w: the password is right, but the BMC has another Kg key; check driver_info %s",
			drivers.ErrCredentials, keyKg)
	}
	return nil
}

// loginStep sends one step of the login, and returns the answer if its status is good. A BMC answers each resend of the
// first two steps with a new session id or random number, and keeps only the last. So each resend gets a new tag, and
// only the answer with the latest tag counts.
func (s *session) loginStep(
	ctx context.Context, kind types.PayloadType, limit time.Duration, payload []byte,
) ([]byte, error) {
	var got []byte
	var plain lanplus
	var copies byte
	err := s.link.exchange(ctx, exchange{
		limit: limit,
		request: func() ([]byte, error) {
			payload[0] = copies
			copies++
			return plain.sealPayload(kind, payload)
		},
		answered: func(datagram []byte) bool {
			got = plain.openPayload(kind+1, datagram)
			if len(got) >= rakpHeaderSize && slices.Contains(s.abandoned, binary.LittleEndian.Uint32(got[4:])) {
				return false
			}
			return len(got) >= 2 && (got[0] == payload[0] || kind == types.PayloadTypeRAKPMessage3)
		},
	})
	if err != nil {
		return nil, err
	}
	if status := types.RmcpStatusCode(got[1]); status != types.RmcpStatusCodeNoErrors {
		return nil, statusFailure(status, s.config.suites)
	}
	return got, nil
}
