package history

import (
	"bytes"
	"strconv"
	"strings"
)

// evaluator computes the part of the ClassAd language in which sites write their resource requests.
// Whatever lies outside it is an error, never a guess.
type evaluator struct {
	ad   *ad
	rest []byte
	// fuel is shared with the attributes that the expression refers to. It ends cycles and deep nesting.
	fuel *int
}

func (a *ad) evaluate(text []byte) value {
	if string(text) == "undefined" {
		return value{}
	}
	fuel := 500
	return a.evaluateWith(text, &fuel)
}

func (a *ad) evaluateWith(text []byte, fuel *int) value {
	e := evaluator{a, text, fuel}
	v := e.conditional()
	if *fuel < 0 || len(bytes.TrimSpace(e.rest)) > 0 {
		return errorValue
	}
	return v
}

func (e *evaluator) fail() value {
	*e.fuel, e.rest = -1, nil
	return errorValue
}

// take consumes the token if it comes next.
func (e *evaluator) take(token string) bool {
	for len(e.rest) > 0 && e.rest[0] <= ' ' {
		e.rest = e.rest[1:]
	}
	n := len(token)
	if len(e.rest) < n || n > 0 && e.rest[0]|0x20 != token[0]|0x20 || !strings.EqualFold(string(e.rest[:n]), token) ||
		n > 0 && inWord(token[0]) && len(e.rest) > n && inWord(e.rest[n]) {
		return false
	}
	e.rest = e.rest[n:]
	return true
}

func inWord(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '.'
}

func (e *evaluator) conditional() value {
	test := e.binary(0)
	if !e.take("?") {
		return test
	}
	if e.take(":") {
		if otherwise := e.conditional(); test.kind == undefinedKind {
			return otherwise
		}
		return test
	}
	if *e.fuel--; *e.fuel < 0 {
		return e.fail()
	}
	then := e.conditional()
	if !e.take(":") {
		return e.fail()
	}
	return choose(test, then, e.conditional())
}

// operators is in rising order of precedence.
var operators = [][]string{
	{"||"}, {"&&"}, {"=?=", "=!=", "==", "!=", "isnt", "is"}, {"<=", ">=", "<", ">"}, {"+", "-"}, {"*", "/", "%"},
}

func (e *evaluator) binary(level int) value {
	if level == len(operators) {
		return e.operand()
	}
	left := e.binary(level + 1)
	for more := true; more; {
		more = false
		for _, op := range operators[level] {
			if more = e.take(op); more {
				left = apply(op, left, e.binary(level+1))
				break
			}
		}
	}
	return left
}

func (e *evaluator) operand() value {
	if *e.fuel--; *e.fuel < 0 {
		return e.fail()
	}
	switch {
	case e.take("-"):
		return apply("-", integer(0), e.operand())
	case e.take("+"):
		return e.operand()
	case e.take("!"):
		return choose(e.operand(), boolean(false), boolean(true))
	case e.take("("):
		if v := e.conditional(); e.take(")") {
			return v
		}
		return e.fail()
	case e.take("{"):
		return value{kind: listKind, list: e.list("}")}
	case e.take(`"`):
		return e.quoted()
	}
	return e.word()
}

func (e *evaluator) list(closer string) (items []value) {
	for !e.take(closer) {
		if len(items) > 0 && !e.take(",") {
			return []value{e.fail()}
		}
		items = append(items, e.conditional())
	}
	return items
}

func (e *evaluator) quoted() value {
	for i, c := range e.rest {
		if c == '"' && (i == 0 || e.rest[i-1] != '\\') {
			text := strings.ReplaceAll(string(e.rest[:i]), `\"`, `"`)
			e.rest = e.rest[i+1:]
			return value{kind: stringKind, text: text}
		}
	}
	return e.fail()
}

// word reads a number, a keyword, a call or a reference.
func (e *evaluator) word() value {
	numeric := len(e.rest) > 0 && e.rest[0] <= '9'
	n := 0
	for n < len(e.rest) && (inWord(e.rest[n]) ||
		numeric && n > 0 && e.rest[n-1]|0x20 == 'e' && (e.rest[n] == '+' || e.rest[n] == '-')) {
		n++
	}
	word := strings.ToLower(string(e.rest[:n]))
	e.rest = e.rest[n:]
	switch {
	case n == 0:
		return e.fail()
	case numeric:
		number, err := strconv.ParseFloat(word, 64)
		if err != nil {
			return e.fail()
		}
		if strings.ContainsAny(word, ".e") {
			return value{kind: realKind, number: number}
		}
		return integer(number)
	case e.take("("):
		return call(word, e.list(")"))
	case word == "true" || word == "false":
		return boolean(word == "true")
	case word == "error":
		return errorValue
	case word == "undefined":
		return value{}
	}
	if text := e.ad.lookup([]byte(strings.TrimPrefix(word, "my."))); text != nil {
		return e.ad.evaluateWith(text, e.fuel)
	}
	return value{}
}
