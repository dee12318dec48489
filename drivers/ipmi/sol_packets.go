package ipmi

import (
	"bytes"
	"time"

	"github.com/bougou/go-ipmi/pkg/types"
)

// Each direction of a console has one packet under way at a time, numbered from 1 to 15. Its receiver answers with that
// number and a count of the characters that it took. A packet numbered 0 is only such an answer.
type solPacket = types.SOLPayloadPacket

const (
	solHeaderSize    = 4
	maxSOLCharacters = 255 - solHeaderSize
	// safeSOLCharacters fits the smallest buffer that we know, OpenIPMI's.
	safeSOLCharacters = 32 - solHeaderSize
	lastSOLSequence   = 15
	// greeting numbers an empty first packet. OpenIPMI remembers the last number of the previous session, and would take
	// the first keystroke for a duplicate.
	greeting = 1

	statusUnavailable  = 0x20
	statusDeactivating = 0x10

	// reorderWindow is how far behind a datagram's session sequence number may be, and still count as overtaken.
	reorderWindow = 64
	// repeatAckAfter spaces the acknowledgements of one packet. Some BMCs answer a surplus one with a copy of their next
	// packet, and the copies would never die out.
	repeatAckAfter = 20 * time.Millisecond
	// refusedPause is the wait before input is offered again, and refusedLimit how long that goes on. Keys that were typed
	// at a machine that is off must not arrive when it boots.
	refusedPause = 100 * time.Millisecond
	refusedLimit = 5 * time.Second
)

// solOutput picks the new characters from the BMC's packets. A gap in their numbers is lost output, and no error.
type solOutput struct {
	last     solPacket
	datagram uint32 // the session sequence number that last came with
	ackedAt  time.Time
}

// fresh returns the characters that no earlier packet had. It reports false for a packet that a later one overtook.
func (o *solOutput) fresh(packet solPacket, datagram uint32) ([]byte, bool) {
	behind := o.datagram - datagram
	if o.last.SequenceNumber != 0 && behind > 0 && behind <= reorderWindow {
		return nil, false
	}
	if packet.SequenceNumber == o.last.SequenceNumber {
		// A BMC may add to a packet that it resends.
		if added, isCopy := bytes.CutPrefix(packet.CharacterData, o.last.CharacterData); isCopy {
			return added, true
		}
	}
	return packet.CharacterData, true
}

// accept notes that a packet's characters are delivered, and returns the acknowledgement if one is due.
func (o *solOutput) accept(packet solPacket, datagram uint32, now time.Time) (solPacket, bool) {
	isCopy := packet.SequenceNumber == o.last.SequenceNumber && bytes.Equal(packet.CharacterData, o.last.CharacterData)
	if isCopy && now.Sub(o.ackedAt) < repeatAckAfter {
		return solPacket{}, false
	}
	o.last, o.datagram, o.ackedAt = packet, datagram, now
	// The count has one byte. Like ipmitool, this sends the low byte for a packet that is longer.
	count := byte(len(packet.CharacterData))
	return solPacket{AckedSequenceNumber: packet.SequenceNumber, AcceptedCharacterCount: count}, true
}

// solInput cuts typed characters into packets, and follows the BMC's answers.
type solInput struct {
	packetSize int
	unsent     []byte
	sequence   byte
	// underWay is how many of unsent are in the packet that awaits its answer.
	underWay             int
	sentAt, refusedSince time.Time
}

// next returns the packet to send: the one under way again, or else a new one.
func (i *solInput) next(now time.Time) solPacket {
	if i.underWay == 0 {
		i.sequence, i.underWay, i.sentAt = i.sequence%lastSOLSequence+1, min(len(i.unsent), i.packetSize), now
	}
	return solPacket{SequenceNumber: i.sequence, CharacterData: i.unsent[:i.underWay]}
}

// answered reports whether a packet answers the one under way, and how long to wait before sending more.
func (i *solInput) answered(packet solPacket, now time.Time) (pause time.Duration, ok bool) {
	if i.underWay == 0 || packet.AckedSequenceNumber != i.sequence {
		return 0, false
	}
	taken := min(int(packet.AcceptedCharacterCount), i.underWay)
	if taken == 0 && !packet.NACK && packet.ControlByte&statusUnavailable == 0 {
		taken = i.underWay // Some of Intel's BMCs do not count. A resend would type the same key again and again.
	}
	i.unsent, i.underWay = i.unsent[taken:], 0
	switch {
	case taken > 0:
		i.refusedSince = time.Time{}
		return 0, true
	case i.refusedSince.IsZero():
		i.refusedSince = now
	case now.Sub(i.refusedSince) >= refusedLimit:
		i.unsent, i.refusedSince = nil, time.Time{}
	}
	return refusedPause, true
}
