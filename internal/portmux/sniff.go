package portmux

import (
	"bytes"
	"io"
	"unicode"
)

type protocol uint8

const (
	protocolUnknown protocol = iota // more bytes are needed
	protocolHTTP
	protocolTelnet
	protocolBinary
)

// headSize is enough for the whole of most small requests to take one read.
const headSize = 1024

// sniff reads until it can tell the protocol, and returns what it read.
func sniff(r io.Reader) (protocol, []byte, error) {
	head := make([]byte, 0, headSize)
	for len(head) < headSize {
		n, err := r.Read(head[len(head):headSize])
		head = head[:len(head)+n]
		if kind := classify(head); kind != protocolUnknown {
			return kind, head, nil
		}
		if err == io.EOF && len(head) > 0 {
			return protocolTelnet, head, nil // a last command with no newline
		}
		if err != nil {
			return protocolUnknown, nil, err
		}
	}
	return protocolHTTP, head, nil // no command is this long, but a method may be
}

// classify tells protocols apart by the first byte: HTTP's methods are in upper
// case and telnet's commands in lower case.
//
// The exceptions keep web pages, which could hide put lines in other traffic,
// away from telnet. TLS and STUN begin with a control character. A page may also
// invent a method in lower case, which shows by the path that follows it; that
// method is never "put", which browsers turn into upper case.
func classify(head []byte) protocol {
	switch {
	case len(head) == 0:
		return protocolUnknown
	case 'A' <= head[0] && head[0] <= 'Z':
		return protocolHTTP
	case head[0] < ' ' && !unicode.IsSpace(rune(head[0])):
		return protocolBinary
	}
	end := bytes.IndexAny(head, " \t\r\n")
	switch {
	case end < 0:
		return protocolUnknown
	case head[end] != ' ' || string(head[:end]) == "put":
		return protocolTelnet
	case end+1 == len(head):
		return protocolUnknown
	case head[end+1] == '/':
		return protocolHTTP
	default:
		return protocolTelnet
	}
}
