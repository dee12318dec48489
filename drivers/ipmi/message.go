package ipmi

import (
	"slices"

	"github.com/bougou/go-ipmi/pkg/types"
)

const (
	bmcAddress     = 0x20
	consoleAddress = 0x81

	// trackRequest has a bridge pass the answer back to this session.
	trackRequest = 0x40
	sequenceMask = 0x3f
	// shortestAnswer is the header, the completion code and the checksum.
	shortestAnswer = 8
)

// request is an IPMI command on its way to a controller.
type request struct {
	command  types.Command
	data     []byte
	sequence byte
	route    route
	// lun is the logical unit of the last controller. Only sensors are on another than 0.
	lun byte
}

// answer is an IPMI response. Its checksums are not checked: ipmitool does not, and OpenIPMI gets some wrong.
type answer struct {
	from, netFn, sequence, command byte
	code                           types.CompletionCode
	data                           []byte
	// fromBridge means that a controller on the way refused to pass the request on.
	fromBridge bool
}

// encode wraps the command in one Send Message for each hop.
func (r request) encode() []byte {
	command, data, lun := r.command, r.data, r.lun
	for _, hop := range slices.Backward(r.route) {
		inner := encodeMessage(hop.address, lun, hop.from, r.sequence, command, data)
		command, data, lun = types.CommandSendMessage, append([]byte{trackRequest | hop.channel}, inner...), 0
	}
	return encodeMessage(bmcAddress, lun, consoleAddress, r.sequence, command, data)
}

func encodeMessage(to, lun, from, sequence byte, command types.Command, data []byte) []byte {
	return slices.Concat(
		withChecksum([]byte{to, byte(command.NetFn)<<2 | lun}),
		withChecksum(append([]byte{from, sequence << 2, command.ID}, data...)),
	)
}

func withChecksum(part []byte) []byte {
	var sum byte
	for _, value := range part {
		sum += value
	}
	return append(part, -sum)
}

func decodeAnswer(message []byte) (answer, bool) {
	if len(message) < shortestAnswer {
		return answer{}, false
	}
	return answer{
		netFn: message[1] >> 2, from: message[3], sequence: message[4] >> 2, command: message[5],
		code: types.CompletionCode(message[6]), data: message[7 : len(message)-1],
	}, true
}

// answerIn finds the request's answer in a message. A bridge first acknowledges the Send Message, which says
// nothing of the command. It then sends the target's answer by itself, or inside an answer to the Send Message.
func (r request) answerIn(message []byte) (answer, bool) {
	got, ok := decodeAnswer(message)
	if !ok || got.sequence != r.sequence {
		return answer{}, false
	}
	for ok && r.passedOnBy(got) {
		if got.code != types.CodeOK {
			got.fromBridge = true
			return got, got.code != codeDuplicate
		}
		got, ok = decodeAnswer(got.data)
	}
	return got, ok && got.command == r.command.ID && got.code != codeDuplicate
}

func (r request) passedOnBy(got answer) bool {
	send := types.CommandSendMessage
	if len(r.route) == 0 || got.command != send.ID || got.netFn != byte(send.NetFn)+1 {
		return false
	}
	// A raw command may itself be a Send Message.
	return r.command.ID != send.ID || r.command.NetFn != send.NetFn || got.from != r.route[len(r.route)-1].address
}
