-- Plans the rounds of one depot.
local depot = {name = "North Quay", opened = 1987, hours = {"06:00", "14:00"}}
local fleet = {
  {id = 101, kind = "van", load = 1200.5},
  {id = 102, kind = "van", load = 950},
  {id = 230, kind = "lorry", load = 1.8e4},
}

local function price(weight, bulk)
  local cost = 4.2 + 0.35 * weight
  if bulk then
    cost = cost * 0.9
  end
  return math.floor(cost * 100 + 0.5) / 100
end

local function heaviest(parcels)
  local best = 1
  for index = 2, #parcels do
    if parcels[index] > parcels[best] then best = index end
  end
  return best
end

local tries = 0
repeat tries = tries + 1 until tries >= 3

local function pack(parcels)
  local loads = {}
  for _, vehicle in ipairs(fleet) do
    local room, taken = vehicle.load, {}
    if #parcels > 0 then
      repeat
        local parcel = table.remove(parcels, heaviest(parcels))
        taken[#taken + 1] = parcel
        room = room - parcel
      until #parcels == 0 or room < parcels[heaviest(parcels)]
    end
    loads[vehicle.id] = taken
  end
  return loads
end

for id, taken in pairs(pack({400, 700, 31, 80, 650})) do
  print(string.format("%s: vehicle %d takes %d", depot.name, id, #taken), price(#taken, true))
end
