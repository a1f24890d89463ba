// The engine takes local time from the machine. Here it is UTC, so that a run replays anywhere.
// The work waits for the first use, since a script that says `this` gets every global.
{
  const Native = Date;
  const makeDate = () => {
    const iso = /^(\d{4}|[+-]\d{6})(-\d\d){0,2}(T\d\d:\d\d(:\d\d([.,]\d+)?)?)?(Z|[+-]\d\d:?\d\d)?$/;
    const prototype = Native.prototype, nativeParse = Native.parse;
    const define = (object, name, value) => Object.defineProperty(object, name, { value, writable: true, configurable: true });
    const parse = (value) => {
      const text = String(value), parts = iso.exec(text);
      if (!parts) return nativeParse("GMT " + text); // a zone in the text comes later, and wins
      return nativeParse(parts[3] && !parts[6] ? text + "Z" : text);
    };
    const toTime = (value) => {
      if (value instanceof Native) return value;
      if (Object(value) === value) value = Object(value.valueOf()) === value ? String(value) : value.valueOf();
      return typeof value === "string" ? parse(value) : value;
    };
    function Date(...args) {
      if (!new.target) return new Native().toString();
      return Reflect.construct(Native, args.length > 1 ? [Native.UTC(...args)] : args.map(toTime), new.target);
    }
    Date.prototype = prototype;
    define(prototype, "constructor", Date);
    define(Date, "now", Native.now);
    define(Date, "UTC", Native.UTC);
    define(Date, "parse", parse);

    for (const unit of ["FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"]) {
      prototype["get" + unit] = prototype["getUTC" + unit];
      prototype["set" + unit] = prototype["setUTC" + unit];
    }
    prototype.getDay = prototype.getUTCDay;
    prototype.getTimezoneOffset = function () { return isNaN(this) ? NaN : 0; };
    prototype.getYear = function () { return this.getUTCFullYear() - 1900; };
    prototype.setYear = function (year) { return this.setUTCFullYear(year >= 0 && year < 100 ? 1900 + Math.trunc(year) : year); };

    const forms = {
      toString: (t) => `${forms.toDateString(t)} ${forms.toTimeString(t)}`,
      toDateString: (t) => `${t.weekday} ${t.monthName} ${t.day} ${t.year}`,
      toTimeString: (t) => `${t.time} GMT+0000 (UTC)`,
      toLocaleString: (t) => `${forms.toLocaleDateString(t)}, ${t.time}`,
      toLocaleDateString: (t) => `${t.month}/${t.day}/${t.year}`,
      toLocaleTimeString: (t) => t.time,
    };
    for (const [name, form] of Object.entries(forms)) {
      prototype[name] = function () {
        if (isNaN(this)) return "Invalid Date";
        const [weekday, day, monthName, year, time] = this.toUTCString().split(/,? /);
        return form({ weekday, day, monthName, year, time, month: String(this.getUTCMonth() + 1).padStart(2, "0") });
      };
    }
    return Date;
  };

  const set = (value) => Object.defineProperty(globalThis, "Date", { value, writable: true }).Date;
  Object.defineProperty(globalThis, "Date", { get: () => set(makeDate()), set });
}
