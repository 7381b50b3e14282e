package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"troupe/internal/prices"
	"troupe/internal/run"
)

// maxDollars bounds a budget and a price, far below where run.Money overflows.
const maxDollars = 1e6

// budget reads a count of tokens or an amount of dollars. Either replaces the other.
func (v value) budget(tokens *int64, money *run.Money) error {
	type limit struct {
		tokens int64
		money  run.Money
	}
	var read limit
	err := scalar(v, &read, "a whole number, 0 or more, of tokens (0 is no cap), or dollars above zero, such as $5 or $0.50", func(text string) (limit, bool) {
		if !strings.HasPrefix(text, "$") {
			n, err := strconv.ParseInt(text, 10, 64)
			return limit{tokens: n}, err == nil && n >= 0
		}
		amount, ok := parseDollars(text)
		return limit{money: run.Dollars(amount)}, ok && run.Dollars(amount) > 0
	})
	*tokens, *money = read.tokens, read.money
	return err
}

// parseDollars takes plain decimals only, so neither NaN nor a sign gets through.
func parseDollars(text string) (float64, bool) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "$"))
	amount, err := strconv.ParseFloat(text, 64)
	return amount, err == nil && strings.Trim(text, "0123456789.") == "" && amount <= maxDollars
}

const priceForm = "{input: 0.3, cached: 0.006, output: 1.2}, in dollars per million tokens"

func (v value) prices(into *prices.Table) error {
	models, ok := v.node.(*ast.MappingNode)
	if !ok {
		return errors.New("write an indented line for each model, as <provider>/<model>: " + priceForm)
	}
	table := prices.Table{}
	for _, pair := range models.Values {
		key := pair.Key.GetToken()
		if err := (value{pair.Value, v.from}).addPrice(table, strings.TrimSpace(key.Value)); err != nil {
			return itemError{err, key.Position.Line}
		}
	}
	*into = table
	return nil
}

func (v value) addPrice(table prices.Table, spec string) error {
	model, err := run.ParseModel(spec)
	if err != nil {
		return err
	} else if model.Effort != "" {
		return fmt.Errorf("%s: a price holds at every effort; leave out :%s", spec, model.Effort)
	} else if _, seen := table[prices.Key(model)]; seen {
		return fmt.Errorf("%s: has two prices; keep one", spec)
	}
	price, err := v.price()
	if err != nil {
		return fmt.Errorf("%s: %w", spec, err)
	}
	table[prices.Key(model)] = price
	return nil
}

// price takes tokens that are read from the cache or written to it to cost as other input does, unless it is told.
func (v value) price() (p prices.Price, _ error) {
	given, ok := v.node.(*ast.MappingNode)
	if !ok {
		return p, errors.New("write " + priceForm)
	}
	missing := map[string]*float64{"input": &p.Input, "cached": &p.Cached, "output": &p.Output, "cachewrite": &p.CacheWrite}
	for _, pair := range given.Values {
		name := strings.TrimSpace(pair.Key.GetToken().Value)
		into := missing[strings.ToLower(name)]
		if into == nil {
			return p, fmt.Errorf("%.60q is unknown or repeated; the keys are input, cached, output and cacheWrite, each with a space after its colon", name)
		}
		delete(missing, strings.ToLower(name))
		if err := scalar(value{pair.Value, v.from}, into, "dollars per million tokens, such as 0.3", parseDollars); err != nil {
			return p, fmt.Errorf("%s: %w", name, err)
		}
	}
	if missing["input"] != nil || missing["output"] != nil {
		return p, errors.New("needs both input and output; write " + priceForm)
	}
	for _, rest := range missing {
		*rest = p.Input
	}
	return p, nil
}
