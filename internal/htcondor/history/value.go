package history

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

type kind uint8

const (
	undefinedKind kind = iota
	errorKind
	booleanKind
	integerKind
	realKind
	stringKind
	listKind
)

// value is a ClassAd value. A boolean is the number 0 or 1.
type value struct {
	kind   kind
	number float64
	text   string
	list   []value
}

var errorValue = value{kind: errorKind}

func integer(n float64) value { return value{kind: integerKind, number: math.Trunc(n)} }

func boolean(b bool) value {
	if b {
		return value{kind: booleanKind, number: 1}
	}
	return value{kind: booleanKind}
}

func (v value) numeric() bool { return v.kind >= booleanKind && v.kind <= realKind }
func (v value) isTrue() bool  { return v.numeric() && v.number != 0 }

func choose(test, then, otherwise value) value {
	switch {
	case test.isTrue():
		return then
	case test.numeric():
		return otherwise
	case test.kind == undefinedKind:
		return test
	}
	return errorValue
}

func apply(op string, a, b value) value {
	switch op {
	case "=?=", "is", "=!=", "isnt":
		same := a.kind == b.kind && a.number == b.number && a.text == b.text
		return boolean(same == (op == "=?=" || op == "is"))
	case "||", "&&":
		decisive := op == "||"
		if a.kind == undefinedKind && b.numeric() && b.isTrue() == decisive || a.numeric() && a.isTrue() == decisive {
			return boolean(decisive)
		}
		return choose(a, choose(b, boolean(true), boolean(false)), choose(b, boolean(true), boolean(false)))
	}
	switch {
	case a.kind == errorKind || b.kind == errorKind:
		return errorValue
	case a.kind == undefinedKind || b.kind == undefinedKind:
		return value{}
	case a.kind == stringKind && b.kind == stringKind:
		return compare(op, strings.Compare(strings.ToLower(a.text), strings.ToLower(b.text)))
	case !a.numeric() || !b.numeric():
		return errorValue
	}
	return calculate(op, a, b)
}

func calculate(op string, a, b value) value {
	var n float64
	switch {
	case op == "+":
		n = a.number + b.number
	case op == "-":
		n = a.number - b.number
	case op == "*":
		n = a.number * b.number
	case op == "/" && b.number != 0:
		n = a.number / b.number
	case op == "%" && b.number != 0:
		n = math.Mod(a.number, b.number)
	default:
		return compare(op, cmp.Compare(a.number, b.number))
	}
	return like(n, a, b)
}

// like gives n the type that arithmetic on the operands has.
func like(n float64, operands ...value) value {
	if slices.ContainsFunc(operands, func(v value) bool { return v.kind == realKind }) {
		return value{kind: realKind, number: n}
	}
	return integer(n)
}

func compare(op string, order int) value {
	switch op {
	case "==", "!=":
		return boolean((order == 0) == (op == "=="))
	case "<", ">=":
		return boolean((order < 0) == (op == "<"))
	case ">", "<=":
		return boolean((order > 0) == (op == ">"))
	}
	return errorValue
}

func call(name string, args []value) value {
	switch {
	case name == "ifthenelse" && len(args) == 3:
		return choose(args[0], args[1], args[2])
	case name == "quantize" && len(args) == 2:
		return quantize(args[0], args[1])
	case name == "pow" && len(args) == 2 && args[0].numeric() && args[1].numeric():
		return like(math.Pow(args[0].number, args[1].number), args...)
	case len(args) != 1:
		return errorValue
	}
	arg := args[0]
	switch name {
	case "isundefined":
		return boolean(arg.kind == undefinedKind)
	case "iserror":
		return boolean(arg.kind == errorKind)
	case "isinteger":
		return boolean(arg.kind == integerKind)
	case "isreal":
		return boolean(arg.kind == realKind)
	case "isstring":
		return boolean(arg.kind == stringKind)
	case "max":
		return extreme(arg, ">")
	case "min":
		return extreme(arg, "<")
	}
	return convert(name, arg)
}

func convert(name string, v value) value {
	if n, err := strconv.ParseFloat(v.text, 64); err == nil {
		v = value{kind: realKind, number: n}
	}
	switch {
	case v.kind == undefinedKind && (name == "int" || name == "real"):
		return v
	case !v.numeric():
		return errorValue
	}
	switch name {
	case "real":
		return value{kind: realKind, number: v.number}
	case "int":
		return integer(v.number)
	case "floor":
		return integer(math.Floor(v.number))
	case "ceiling", "ceil":
		return integer(math.Ceil(v.number))
	case "round":
		return integer(math.RoundToEven(v.number))
	}
	return errorValue
}

// extreme passes over undefined items, as HTCondor does.
func extreme(list value, better string) (best value) {
	if list.kind != listKind {
		return choose(list, errorValue, errorValue)
	}
	for _, item := range list.list {
		switch {
		case item.kind == undefinedKind:
		case !item.numeric():
			return errorValue
		case best.kind == undefinedKind || apply(better, item, best).isTrue():
			best = item
		}
	}
	return best
}

// quantize rounds up to the first step that is large enough, or to a multiple of the last.
func quantize(v, steps value) value {
	step := steps
	for _, step = range steps.list {
		if apply(">=", step, v).isTrue() {
			return step
		}
	}
	if !v.numeric() || !step.numeric() || step.number == 0 {
		return errorValue
	}
	return like(math.Ceil(v.number/step.number)*step.number, step)
}
