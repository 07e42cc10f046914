// The layouts of all vendors: what each calls an input of a chain, the best name first.
#pragma once

#include "client/files/contracts/cells.h"

namespace theo::files::chain_fields {

using Kind = Field::Kind;

inline constexpr Field kSymbol = {
    "symbol", Kind::kText,
    "contractsymbol optionsymbol occsymbol osisymbol contractname contractid "
    "contract option symbol instrument ticker instrumentname optioncode"};
inline constexpr Field kBid = {
    "bid", Kind::kAmount,
    "bid bidprice bestbid bidpx bideod bestbidprice closebid pxbid bid1545 bidpx00"};
inline constexpr Field kAsk = {
    "ask", Kind::kAmount,
    "ask askprice bestask offer bestoffer askpx askeod bestaskprice closeask "
    "pxask ask1545 askpx00"};
inline constexpr Field kPrice = {
    "price", Kind::kAmount,
    "mid midpoint midprice mark markprice settle settlement settlementprice "
    "settleprice settlepr dailysettlemprice optionprice price last lastprice lastsale ltp "
    "close priorsettle premium optprice closeprice"};
inline constexpr Field kType = {
    "type", Kind::kText,
    "optiontype putcall callput cp pc cpflag right type side contracttype "
    "opttype optiontyp optionright"};
inline constexpr Field kStrike = {"strike", Kind::kAmount,
                                  "strike strikeprice strikes exerciseprice strikepr"};
inline constexpr Field kExpiry = {
    "expiry", Kind::kMoment,
    "expiry expiration expirydate expirationdate expiredate expdate exdate "
    "exp expires maturity maturitydate optionexpiration expirationtimestamp "
    "expirydt expirdate optexp lasttradedateorcontractmonth"};
inline constexpr Field kDays = {"days", Kind::kAmount, "days dte daystoexpiry daystoexpiration"};
inline constexpr Field kStyle = {"style", Kind::kText, "style exercisestyle exercisetype"};
inline constexpr Field kRoot = {"root", Kind::kText,
                                "root optionroot underlyingsymbol underlying ticker symbol "
                                "underlyingticker actsymbol"};
inline constexpr Field kSpot = {
    "spot", Kind::kAmount,
    "spot spotprice underlyingprice underlyinglast underlyingcurrentprice "
    "underlyingclose stockprice activeunderlyingprice stockpriceclose "
    "underlyingvalue underlyinglastprice undprice stkpx indexprice"};
inline constexpr Field kSpotBid = {"spot_bid", Kind::kAmount, "spotbid underlyingbid"};
inline constexpr Field kSpotAsk = {"spot_ask", Kind::kAmount, "spotask underlyingask"};
inline constexpr Field kFuture = {"future", Kind::kAmount,
                                  "future futures futureprice futuresprice futprice"};
inline constexpr Field kAsOf = {
    "as_of", Kind::kMoment,
    "asof asofdate quotedatetime quotereadtime quotedate datepulled "
    "valuationdate snapshottime datadate tradedate timestamp date recdate "
    "creationtimestamp updated"};
inline constexpr Field kTime = {"time", Kind::kText,
                                "time quotetime timeofday timeutc msofday hour"};
inline constexpr Field kSeries = {"series", Kind::kText, "tradingclass rootsymbol"};
inline constexpr Field kSettlement = {"am_pm", Kind::kText,
                                      "ampm expirytod amsettlement settlementtype"};
inline constexpr Field kRate = {"rate", Kind::kRate, "rate riskfreerate interestrate"};
// These are only compared with, so their notation must not stop a file.
inline constexpr Field kVol = {
    "iv", Kind::kText, "iv impliedvol impliedvolatility implvol implvolatility markiv midiv"};
inline constexpr Field kDelta = {"delta", Kind::kText, "delta"};

// Cboe's "Calls" and "Puts" hold symbols; in a table of three columns, they hold prices.
inline constexpr Field kCalls = {"calls", Kind::kText, "calls call"};
inline constexpr Field kPuts = {"puts", Kind::kText, "puts put"};

}  // namespace theo::files::chain_fields
