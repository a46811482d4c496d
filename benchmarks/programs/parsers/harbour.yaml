# What lies where in the harbour.
harbour: Port Ellis
tides:
  - {at: "04:12", metres: 3.4}
  - {at: "10:31", metres: 0.6}
berths:
  - number: 1
    length: 120
    ship: {name: Marigold, flag: NL}
    cargo: [timber, paper]
  - number: 2
    length: 85
    notes: |
      Closed for dredging
      until the spring tide.
  - number: 3
    length: 200
    ship: {name: Solvi, flag: "NO"}
    services: {water: true, power, crane: 40}
    cargo:
      - salmon
      - ice
pilots:
  - &early {name: first, shift: [6, 14]}
  - {name: second, shift: [14, 22]}
fees:
  mooring: 12.5
  water: 1.2
