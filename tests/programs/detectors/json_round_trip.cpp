#include <iostream>
#include <nlohmann/json.hpp>

int main()
{
    using nlohmann::json;
    json whole = json::parse(R"({"name": "caf\u00e9", "list": [1, -2.5e10, null, true], "map": {}})");
    for (int i = 0; i < 50; i++)
        whole["map"][std::to_string(i * 31)] = {i, i / 7.0, std::string(i, 'x')};
    json copy = json::from_cbor(json::to_cbor(json::from_msgpack(json::to_msgpack(whole))));
    copy["list"].erase(1);
    try {
        copy = json::parse("[1, 2,");
    } catch (const json::parse_error &error) {
        std::cout << error.what() << '\n';
    }
    std::cout << whole.patch(json::diff(whole, copy)).flatten().dump(2) << '\n';
    return json::parse(whole.dump()) != whole;
}
