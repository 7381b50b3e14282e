package run

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
)

// Money counts billionths of a US dollar, so that sums are exact in any order. In JSON it is dollars.
type Money int64

// Dollar is one US dollar.
const Dollar Money = 1e9

// Dollars is the nearest Money to an amount.
func Dollars(amount float64) Money { return Money(math.Round(amount * float64(Dollar))) }

// Dollars is the amount as a number.
func (m Money) Dollars() float64 { return float64(m) / float64(Dollar) }

// String has cents, or finer figures for a small amount. Only nothing reads as zero.
func (m Money) String() string {
	switch {
	case m == 0:
		return "$0"
	case m < Dollar/10_000:
		return "<$0.0001"
	case m%(Dollar/100) == 0 || m >= Dollar/10:
		return fmt.Sprintf("$%.2f", m.Dollars())
	case m >= Dollar/100:
		return fmt.Sprintf("$%.3f", m.Dollars())
	}
	return fmt.Sprintf("$%.4f", m.Dollars())
}

// MarshalJSON writes dollars, with no exponent.
func (m Money) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, m.Dollars(), 'f', -1, 64), nil
}

// UnmarshalJSON reads dollars.
func (m *Money) UnmarshalJSON(data []byte) error {
	var amount float64
	err := json.Unmarshal(data, &amount)
	*m = Dollars(amount)
	return err
}
